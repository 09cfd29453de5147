wattlab_library(wattlab_ui_common PCH qt
  SOURCES mode_switch.cpp progress_line.cpp saving.cpp theme.cpp widgets.cpp
  USES wattlab_base Qt6::Widgets)

wattlab_library(wattlab_ui_jobs MOC PCH qt
  SOURCES background.cpp jobs.cpp
  USES wattlab_lab wattlab_ui_common)
