wattlab_bench(report SOURCES report_bench.cpp USES wattlab_session_export)
add_dependencies(bench_report wattlab-gui)
