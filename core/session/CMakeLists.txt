wattlab_library(wattlab_session PCH json
  SOURCES comparison.cpp recorder.cpp session.cpp timeline.cpp
          file/database.cpp file/details.cpp file/reader.cpp file/writer.cpp
  USES wattlab_study wattlab_telemetry
  PRIVATE SQLite3::SQLite3)

set_source_files_properties(session.cpp PROPERTIES
  COMPILE_DEFINITIONS WATTLAB_VERSION="${PROJECT_VERSION}")
