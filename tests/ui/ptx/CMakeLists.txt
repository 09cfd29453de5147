wattlab_test(ptx_panel PCH qt SOURCES ptx_panel_test.cpp USES wattlab_ui_ptx NEEDS wattlab wattlab-jit)
