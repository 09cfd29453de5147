wattlab_library(wattlab_ui_mlir PCH qt
  SOURCES launch_view.cpp line_link.cpp mlir_panel.cpp pass_view.cpp script_pane.cpp
  USES wattlab_ui_workbench
  PRIVATE wattlab_front_end_mlir wattlab_ui_profile)
