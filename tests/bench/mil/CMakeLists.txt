wattlab_bench(mil_scale PCH qt SOURCES scale_bench.cpp USES wattlab_ui_mil)
