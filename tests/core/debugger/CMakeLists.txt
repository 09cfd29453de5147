wattlab_test(debugger SOURCES debugger_test.cpp USES wattlab_lab NEEDS wattlab wattlab-jit)
