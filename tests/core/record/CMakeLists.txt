wattlab_test(verdict SOURCES verdict_test.cpp USES wattlab_study)
