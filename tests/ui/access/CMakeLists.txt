wattlab_test(access PCH qt SOURCES access_test.cpp colour_vision.cpp
  USES wattlab_ui_window NEEDS wattlab wattlab-jit)
