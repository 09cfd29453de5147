wattlab_test(second_opinion SOURCES second_opinion_test.cpp USES wattlab_lab)
