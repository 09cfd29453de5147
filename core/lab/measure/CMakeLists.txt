wattlab_library(wattlab_measure PCH json
  SOURCES describe.cpp measure.cpp
  USES wattlab_backend)
