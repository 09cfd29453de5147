wattlab_library(wattlab_kernel
  SOURCES launch_limits.cpp layers.cpp launch_plan.cpp merge.cpp report.cpp signature.cpp tensor_map.cpp
  USES wattlab_tensor)
