wattlab_test(ui_monitor PCH qt SOURCES monitor_test.cpp USES wattlab_ui_monitor)
