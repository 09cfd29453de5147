wattlab_library(wattlab_backend_cuda
  SOURCES cuda_backend.cpp
  USES wattlab_backend)
