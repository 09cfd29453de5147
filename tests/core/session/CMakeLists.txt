wattlab_test(session SOURCES session_test.cpp USES wattlab_session SQLite::SQLite3
  NEEDS wattlab stand_in_nvml)
