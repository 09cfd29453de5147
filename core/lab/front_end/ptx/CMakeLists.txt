wattlab_library(wattlab_front_end_ptx
  SOURCES open.cpp
  USES wattlab_backend)
