wattlab_library(wattlab_jit_mil
  SOURCES compile.cpp
  USES wattlab_kernel)
