wattlab_test(mlir_panel PCH qt
  SOURCES mlir_panel_test.cpp
  USES wattlab_ui_mlir wattlab_front_end_mlir
  NEEDS wattlab wattlab-jit)
wattlab_test(launch_view PCH qt
  SOURCES launch_view_test.cpp
  USES wattlab_ui_mlir
  NEEDS wattlab wattlab-jit)
