wattlab_test(machines PCH qt SOURCES machines_test.cpp USES wattlab_ui_remote
  NEEDS wattlab wattlab-jit)
