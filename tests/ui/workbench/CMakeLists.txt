wattlab_test(saving PCH qt SOURCES saving_test.cpp USES wattlab_ui_workbench)
wattlab_test(file_watch PCH qt SOURCES file_watch_test.cpp USES wattlab_ui_workbench)
wattlab_test(entry_follower PCH qt SOURCES entry_follower_test.cpp USES wattlab_ui_workbench)
