wattlab_test(commands SOURCES commands_test.cpp USES wattlab_session
  NEEDS wattlab wattlab-gui wattlab-jit)
wattlab_test(verdicts SOURCES verdicts_test.cpp USES wattlab_record NEEDS wattlab wattlab-jit)
wattlab_test(overwrite SOURCES overwrite_test.cpp USES wattlab_session NEEDS wattlab wattlab-jit)
