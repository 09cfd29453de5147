wattlab_test(mil_read SOURCES read_test.cpp USES wattlab_mil_analysis rapidcheck)
wattlab_test(mil_analysis SOURCES model_test.cpp USES wattlab_mil_analysis)
