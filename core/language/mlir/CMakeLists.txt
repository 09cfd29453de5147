wattlab_library(wattlab_front_end_mlir
  SOURCES ir_diff.cpp open.cpp
  USES wattlab_backend)
