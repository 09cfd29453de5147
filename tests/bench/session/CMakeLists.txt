wattlab_bench(session_open PCH qt SOURCES open_bench.cpp USES wattlab_ui_session)
