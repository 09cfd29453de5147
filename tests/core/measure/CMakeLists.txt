wattlab_test(measure_loop SOURCES loop_test.cpp USES wattlab_measure)
wattlab_test(measure_trace SOURCES trace_test.cpp USES wattlab_measure)
