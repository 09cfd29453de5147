wattlab_library(wattlab_front_end_mil
  SOURCES open.cpp
  USES wattlab_backend
  PRIVATE wattlab_mil_analysis)
