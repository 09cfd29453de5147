wattlab_test(ptx_check SOURCES check_test.cpp USES wattlab_ptx wattlab_cuda_toolkit)
wattlab_test(ptx_parse SOURCES parse_test.cpp USES wattlab_ptx)
