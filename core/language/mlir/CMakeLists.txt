wattlab_library(wattlab_front_end_mlir
  SOURCES ir_diff.cpp open.cpp parts.cpp
  USES wattlab_backend)
