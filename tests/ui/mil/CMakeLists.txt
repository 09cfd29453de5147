wattlab_test(mil_panel PCH qt SOURCES mil_panel_test.cpp USES wattlab_ui_mil NEEDS wattlab wattlab-jit)
