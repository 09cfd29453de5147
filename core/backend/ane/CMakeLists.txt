wattlab_library(wattlab_backend_ane
  SOURCES ane_backend.cpp
  USES wattlab_backend)
