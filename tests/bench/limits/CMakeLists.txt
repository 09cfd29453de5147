wattlab_bench(growth SOURCES growth_bench.cpp USES wattlab_base)
