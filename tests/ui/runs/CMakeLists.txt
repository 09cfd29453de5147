wattlab_test(runs PCH qt SOURCES runs_test.cpp USES wattlab_ui_runs NEEDS wattlab wattlab-jit)
