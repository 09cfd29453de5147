wattlab_library(wattlab_front_end_cuda_cpp
  SOURCES compile.cpp compilers.cpp names.cpp nvcc.cpp nvrtc.cpp open.cpp
  USES wattlab_front_end_ptx
  PRIVATE wattlab_backend_cuda wattlab_cuda_toolkit wattlab_devices)
