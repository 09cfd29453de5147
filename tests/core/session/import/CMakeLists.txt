wattlab_test(import SOURCES import_test.cpp USES wattlab_session_import NEEDS wattlab)
