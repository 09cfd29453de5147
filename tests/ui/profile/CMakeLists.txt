wattlab_test(profile_view PCH qt SOURCES profile_view_test.cpp USES wattlab_ui_profile
  NEEDS wattlab wattlab-jit)
