wattlab_library(wattlab_front_end_mlir
  SOURCES open.cpp
  USES wattlab_backend)
