wattlab_library(wattlab_ui_common PCH qt
  SOURCES theme.cpp
  USES wattlab_base Qt6::Widgets)
