wattlab_test(mil_read SOURCES read_test.cpp USES wattlab_mil_analysis rapidcheck)
wattlab_test(mil_analysis SOURCES model_test.cpp USES wattlab_mil_analysis)
wattlab_test(mil_package SOURCES package_test.cpp USES wattlab_mil_analysis NEEDS wattlab wattlab-jit)
wattlab_test(mil_rewrite SOURCES rewrite_test.cpp USES wattlab_mil_analysis NEEDS wattlab wattlab-jit)
