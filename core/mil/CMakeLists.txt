wattlab_library(wattlab_mil
  SOURCES program.cpp scope.cpp type.cpp
  USES wattlab_kernel)
