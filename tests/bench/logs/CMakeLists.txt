wattlab_bench(import SOURCES import_bench.cpp USES wattlab_session_export)
