wattlab_library(wattlab_ui_window MOC PCH qt
  SOURCES appearance.cpp examples.cpp file_dialogs.cpp main_window.cpp menus.cpp screenshot.cpp
          sharing.cpp
  USES wattlab_telemetry wattlab_ui_workbench
  PRIVATE wattlab_ui_mil wattlab_ui_mlir wattlab_ui_monitor wattlab_ui_profile wattlab_ui_ptx
          wattlab_ui_runs)
