wattlab_test(remote SOURCES parts_test.cpp USES wattlab_remote)
wattlab_test(remote_links SOURCES links_test.cpp stand_in_agent.cpp USES wattlab_remote
  NEEDS wattlab wattlab-jit stand_in_cuda stand_in_nvml)
