wattlab_test(commands SOURCES commands_test.cpp USES wattlab_session
  NEEDS wattlab wattlab-gui wattlab-jit)
wattlab_test(dashboard SOURCES dashboard_test.cpp USES wattlab_dashboard)
wattlab_test(verdicts SOURCES verdicts_test.cpp USES wattlab_record NEEDS wattlab wattlab-jit)
wattlab_test(overwrite SOURCES overwrite_test.cpp USES wattlab_session NEEDS wattlab wattlab-jit)
wattlab_test(references SOURCES references_test.cpp USES wattlab_lab NEEDS wattlab wattlab-jit)
wattlab_test(launches SOURCES launches_test.cpp USES wattlab_record NEEDS wattlab wattlab-jit)
# The sanitizers define pthread_create themselves.
if(NOT WATTLAB_SANITIZERS)
  wattlab_test(thread_stacks SOURCES thread_stacks_test.cpp USES wattlab_thread_stacks)
endif()
