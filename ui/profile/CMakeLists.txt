wattlab_library(wattlab_ui_profile PCH qt
  SOURCES profile_model.cpp profile_view.cpp warp_picture.cpp
  USES wattlab_ui_workbench)
