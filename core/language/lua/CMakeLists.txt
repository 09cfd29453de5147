wattlab_library(wattlab_front_end_lua
  SOURCES open.cpp
  USES wattlab_dsl_lua wattlab_front_end_ptx)
