wattlab_library(wattlab_session_report
  SOURCES exporter.cpp
  USES wattlab_session
  PRIVATE wattlab_session_export)
