wattlab_test(limits SOURCES limits_test.cpp NEEDS wattlab wattlab-jit)
target_compile_definitions(test_limits PRIVATE SANITIZED=$<BOOL:${WATTLAB_SANITIZERS}>)
wattlab_test(surroundings SOURCES surroundings_test.cpp NEEDS wattlab wattlab-gui wattlab-jit)
