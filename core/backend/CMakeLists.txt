wattlab_library(wattlab_backend
  SOURCES backend.cpp
  USES wattlab_kernel)

add_subdirectory(ane)
add_subdirectory(cpu)
add_subdirectory(cuda)

wattlab_library(wattlab_devices
  SOURCES devices.cpp
  USES wattlab_backend wattlab_record
  PRIVATE wattlab_backend_ane wattlab_backend_cuda)
