wattlab_stand_in(cuda SOURCES stand_in.cpp stand_in_kernels.cpp USES wattlab_ptx)
wattlab_test(cuda
  SOURCES cuda_test.cpp
  USES wattlab_backend_cuda wattlab_cuda_toolkit wattlab_front_end_ptx
  NEEDS stand_in_cuda wattlab)

find_path(WATTLAB_CUDA_HEADERS cuda.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(WATTLAB_CUDA_HEADERS)
  target_sources(test_cuda PRIVATE declarations.cpp)
  target_include_directories(test_cuda SYSTEM PRIVATE ${WATTLAB_CUDA_HEADERS})
endif()
