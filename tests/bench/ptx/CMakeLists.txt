wattlab_bench(ptx_parse SOURCES parse_bench.cpp USES wattlab_ptx)
wattlab_bench(ptx_mutations SOURCES mutation_bench.cpp USES wattlab_cuda_toolkit)
wattlab_bench(ptx_forms SOURCES forms_bench.cpp USES wattlab_cuda_toolkit)
wattlab_bench(ptx_dependence SOURCES dependence_bench.cpp USES wattlab_front_end_ptx)
