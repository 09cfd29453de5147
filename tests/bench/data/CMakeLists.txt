wattlab_bench(data PCH qt SOURCES data_bench.cpp USES wattlab_ui_workbench)
