wattlab_test(runs SOURCES runs_test.cpp USES wattlab_ui_runs NEEDS wattlab wattlab-jit)
