wattlab_bench(window PCH qt SOURCES window_bench.cpp USES wattlab_ui_window)
