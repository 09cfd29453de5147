wattlab_library(wattlab_kernel
  SOURCES report.cpp signature.cpp
  USES wattlab_tensor)
