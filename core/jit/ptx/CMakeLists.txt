wattlab_library(wattlab_jit_ptx
  SOURCES load.cpp
  USES wattlab_kernel)
