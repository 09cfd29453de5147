find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

wattlab_library(wattlab_experiment
  SOURCES arguments.cpp content.cpp experiment.cpp expression.cpp inputs.cpp resolve.cpp
          source_parts.cpp substitution.cpp suggestions.cpp toml_limits.cpp toml_reader.cpp toml_writer.cpp
          sources_beside.cpp twister.cpp
  USES wattlab_record
  PRIVATE wattlab_dsl_files tomlplusplus::tomlplusplus)
target_include_directories(wattlab_experiment SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
