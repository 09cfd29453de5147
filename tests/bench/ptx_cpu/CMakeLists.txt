wattlab_library(wattlab_bench_case SOURCES case.cpp USES wattlab_experiment)
wattlab_bench(ptx_cpu_peer SOURCES opencl.cpp peer.cpp USES wattlab_bench_case)
wattlab_bench(ptx_cpu SOURCES pocl_bench.cpp USES wattlab_bench_case wattlab_jit_ptx wattlab_ptx)
add_dependencies(bench_ptx_cpu bench_ptx_cpu_peer)
