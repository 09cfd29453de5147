wattlab_library(wattlab_jit_mlir
  SOURCES compiler.cpp
  USES wattlab_kernel)
