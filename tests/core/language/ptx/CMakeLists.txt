wattlab_test(ptx_front_end
  SOURCES front_end_test.cpp
  USES wattlab_front_end_cuda_cpp wattlab_cuda_toolkit
  NEEDS wattlab wattlab-jit)
