wattlab_bench(report SOURCES report_bench.cpp USES wattlab_session_report)
add_dependencies(bench_report wattlab-gui)
