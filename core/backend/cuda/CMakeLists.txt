wattlab_library(wattlab_cuda_toolkit
  SOURCES assembler.cpp resources.cpp toolkit.cpp
  USES wattlab_kernel wattlab_ptx)

wattlab_library(wattlab_backend_cuda
  SOURCES gpu.cpp context.cpp cuda_backend.cpp cuda_module.cpp driver.cpp guarded_memory.cpp
          launcher.cpp tensor_map.cpp
  USES wattlab_backend
  PRIVATE wattlab_cuda_toolkit)
