wattlab_test(study SOURCES study_test.cpp USES wattlab_study)
wattlab_test(kernel_comparison SOURCES kernel_comparison_test.cpp USES wattlab_study)
wattlab_test(study_commands SOURCES commands_test.cpp
  NEEDS wattlab wattlab-jit stand_in_cuda stand_in_nvml)
