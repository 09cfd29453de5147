wattlab_library(wattlab_cuda_toolkit
  SOURCES assembler.cpp resources.cpp toolkit.cpp
  USES wattlab_kernel wattlab_ptx)

wattlab_library(wattlab_backend_cuda
  SOURCES cuda_backend.cpp
  USES wattlab_backend
  PRIVATE wattlab_cuda_toolkit)
