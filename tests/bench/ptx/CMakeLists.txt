wattlab_bench(ptx_parse SOURCES parse_bench.cpp USES wattlab_ptx)
