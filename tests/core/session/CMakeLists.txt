wattlab_test(session SOURCES session_test.cpp USES wattlab_session SQLite3::SQLite3
  NEEDS wattlab stand_in_nvml)
