wattlab_library(wattlab_ui_picture PCH qt
  SOURCES drawing.cpp picture_menu.cpp
  USES wattlab_ui_common
  PRIVATE Qt6::Svg)
