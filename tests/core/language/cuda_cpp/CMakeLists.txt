wattlab_test(cuda_cpp
  SOURCES cuda_cpp_test.cpp
  USES wattlab_front_end_cuda_cpp wattlab_cuda_toolkit wattlab_experiment
  NEEDS wattlab wattlab-jit)
