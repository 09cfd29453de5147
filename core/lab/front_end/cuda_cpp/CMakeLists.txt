wattlab_library(wattlab_front_end_cuda_cpp
  SOURCES open.cpp
  USES wattlab_backend)
