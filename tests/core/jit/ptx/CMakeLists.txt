wattlab_library(wattlab_ptx_cpu_harness
  SOURCES harness.cpp
  USES wattlab_jit_ptx wattlab_ptx)

wattlab_test(ptx_cpu_instructions SOURCES instructions_test.cpp USES wattlab_ptx_cpu_harness)
wattlab_test(ptx_cpu_rounding SOURCES rounding_test.cpp USES wattlab_ptx_cpu_harness wattlab_llvm)
wattlab_test(ptx_cpu_threads SOURCES threads_test.cpp USES wattlab_ptx_cpu_harness
  NEEDS wattlab wattlab-jit)
wattlab_test(ptx_cpu_tensor_cores SOURCES tensor_cores_test.cpp USES wattlab_ptx_cpu_harness)
wattlab_test(ptx_cpu_hopper SOURCES hopper_test.cpp USES wattlab_ptx_cpu_harness
  NEEDS wattlab wattlab-jit)
wattlab_test(ptx_cpu_sanitizer SOURCES sanitizer_test.cpp USES wattlab_ptx_cpu_harness)
wattlab_test(ptx_cpu_observers SOURCES observers_test.cpp USES wattlab_ptx_cpu_harness
  NEEDS wattlab wattlab-jit)
