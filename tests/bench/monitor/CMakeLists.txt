wattlab_bench(monitor_history PCH qt SOURCES history_bench.cpp USES wattlab_ui_monitor)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  wattlab_bench(monitor_cost PCH qt SOURCES cost_bench.cpp USES wattlab_ui_window)
endif()
