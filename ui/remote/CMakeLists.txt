wattlab_library(wattlab_ui_remote MOC PCH qt
  SOURCES connect_dialog.cpp machines.cpp
  USES wattlab_remote wattlab_ui_workbench)
