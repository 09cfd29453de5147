wattlab_library(wattlab_kernel
  SOURCES launch_limits.cpp report.cpp signature.cpp
  USES wattlab_tensor)
