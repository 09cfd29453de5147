wattlab_library(wattlab_session_import
  SOURCES device_logs.cpp import.cpp layout.cpp losses.cpp numbers.cpp other_tools.cpp rows.cpp
          samples.cpp stamp.cpp timeline.cpp
  USES wattlab_session
  PRIVATE wattlab_session_export)
