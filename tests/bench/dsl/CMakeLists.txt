wattlab_bench(keystroke PCH qt SOURCES keystroke.cpp USES wattlab_ui_ptx)
