wattlab_library(wattlab_backend
  SOURCES backend.cpp
  USES wattlab_kernel)

add_subdirectory(ane)
add_subdirectory(cpu)
add_subdirectory(cuda)
