wattlab_library(wattlab_ptx
  SOURCES syntax.cpp types.cpp
  USES wattlab_base)
