wattlab_test(lab SOURCES lab_test.cpp USES wattlab_lab NEEDS wattlab wattlab-jit)
