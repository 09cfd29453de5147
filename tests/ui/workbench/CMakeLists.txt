wattlab_test(saving PCH qt SOURCES saving_test.cpp USES wattlab_ui_workbench)
