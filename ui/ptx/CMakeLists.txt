wattlab_library(wattlab_ui_ptx MOC PCH qt
  SOURCES assistance.cpp live_ptx.cpp ptx_panel.cpp stream_map.cpp test_list.cpp
  USES wattlab_ui_workbench wattlab_front_end_lua
  PRIVATE wattlab_front_end_cuda_cpp)
