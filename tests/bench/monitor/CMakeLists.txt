wattlab_bench(monitor_history PCH qt SOURCES history_bench.cpp USES wattlab_ui_monitor)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Before glibc 2.34, forkpty is in libutil.
  wattlab_bench(monitor_cost PCH qt SOURCES cost_bench.cpp USES wattlab_ui_window util)
endif()
