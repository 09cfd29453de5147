wattlab_library(wattlab_abi
  SOURCES driver_file.cpp record.cpp request.cpp
  USES wattlab_base)
