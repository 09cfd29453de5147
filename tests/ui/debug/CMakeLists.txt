wattlab_test(debug_view PCH qt SOURCES debug_view_test.cpp USES wattlab_ui_debug wattlab_ui_profile
  NEEDS wattlab wattlab-jit)
