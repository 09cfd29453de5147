wattlab_test(limits SOURCES limits_test.cpp NEEDS wattlab wattlab-jit)
string(COMPARE NOTEQUAL "${WATTLAB_SANITIZERS}" "" sanitized)
target_compile_definitions(test_limits PRIVATE SANITIZED=${sanitized})
wattlab_test(surroundings SOURCES surroundings_test.cpp NEEDS wattlab wattlab-gui wattlab-jit)
