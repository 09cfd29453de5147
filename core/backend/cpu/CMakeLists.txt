wattlab_library(wattlab_backend_cpu
  SOURCES cpu_backend.cpp
  USES wattlab_backend
  PRIVATE wattlab_cuda_toolkit wattlab_jit_mil wattlab_jit_mlir wattlab_jit_ptx wattlab_ptx)
