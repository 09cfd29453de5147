wattlab_test(data_view PCH qt SOURCES data_view_test.cpp USES wattlab_ui_data)
