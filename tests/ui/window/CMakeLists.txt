wattlab_test(window PCH qt SOURCES window_test.cpp USES wattlab_ui_window NEEDS wattlab wattlab-jit)
wattlab_test(documents PCH qt SOURCES documents_test.cpp USES wattlab_ui_window
  NEEDS wattlab wattlab-jit)
wattlab_test(keeping PCH qt SOURCES keeping_test.cpp USES wattlab_ui_session wattlab_ui_window
  NEEDS wattlab wattlab-jit)
wattlab_test(studies PCH qt SOURCES studies_test.cpp USES wattlab_ui_window
  NEEDS wattlab wattlab-jit)
wattlab_test(workbench PCH qt SOURCES workbench_test.cpp USES wattlab_ui_window
  NEEDS wattlab wattlab-jit)
