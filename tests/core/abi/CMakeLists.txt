wattlab_test(abi SOURCES abi_test.cpp USES wattlab_abi rapidcheck)
