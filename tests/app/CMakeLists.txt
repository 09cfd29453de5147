wattlab_test(commands SOURCES commands_test.cpp USES wattlab_session
  NEEDS wattlab wattlab-gui wattlab-jit)
