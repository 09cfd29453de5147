wattlab_library(wattlab_ui_mlir PCH qt
  SOURCES mlir_panel.cpp pass_view.cpp
  USES wattlab_ui_workbench
  PRIVATE wattlab_front_end_mlir)
