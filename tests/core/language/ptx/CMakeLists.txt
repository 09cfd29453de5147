wattlab_test(ptx_front_end
  SOURCES front_end_test.cpp
  USES wattlab_front_end_ptx wattlab_cuda_toolkit
  NEEDS wattlab wattlab-jit)
wattlab_test(ptx_dependence SOURCES dependence_test.cpp USES wattlab_front_end_ptx)
wattlab_test(ptx_module_kernel
  SOURCES module_kernel_test.cpp
  USES wattlab_front_end_ptx wattlab_jit_ptx)
