wattlab_test(selftest SOURCES selftest_test.cpp USES wattlab_selftest
  NEEDS wattlab wattlab-jit stand_in_ane stand_in_cuda stand_in_nvml)
