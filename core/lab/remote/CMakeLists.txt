wattlab_library(wattlab_remote PCH json
  SOURCES agent.cpp staging_folder.cpp duplex.cpp handshake.cpp link.cpp messages.cpp pool.cpp
          remote.cpp route.cpp upload.cpp
  USES wattlab_study wattlab_telemetry)

set_source_files_properties(handshake.cpp PROPERTIES
  COMPILE_DEFINITIONS WATTLAB_VERSION="${PROJECT_VERSION}")
