wattlab_library(wattlab_session_export PCH json
  SOURCES csv_text.cpp events.cpp exporter.cpp formats.cpp privacy.cpp processes.cpp samples.cpp
          trace.cpp
  USES wattlab_session)
