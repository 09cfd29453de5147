wattlab_library(wattlab_ui_debug MOC PCH qt
  SOURCES breakpoints.cpp debug_view.cpp memory_view.cpp register_view.cpp
  USES wattlab_ui_workbench)
