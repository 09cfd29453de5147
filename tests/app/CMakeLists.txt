wattlab_test(commands SOURCES commands_test.cpp NEEDS wattlab wattlab-gui wattlab-jit)
