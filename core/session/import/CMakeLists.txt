wattlab_library(wattlab_session_import
  SOURCES import.cpp layout.cpp numbers.cpp rows.cpp samples.cpp stamp.cpp timeline.cpp
  USES wattlab_session
  PRIVATE wattlab_session_export)
