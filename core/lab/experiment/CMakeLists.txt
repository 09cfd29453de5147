wattlab_library(wattlab_experiment
  SOURCES arguments.cpp content.cpp experiment.cpp expression.cpp inputs.cpp language.cpp
          substitution.cpp suggestions.cpp toml_limits.cpp toml_reader.cpp toml_writer.cpp
  USES wattlab_kernel
  PRIVATE tomlplusplus::tomlplusplus)
