# The script is built in, so that `wattlab` works as one file.
set(script ${CMAKE_CURRENT_SOURCE_DIR}/reference/call.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
file(READ ${script} call_py)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/core/lab/reference/call_py.h @ONLY
  CONTENT "#pragma once\ninline constexpr const char* call_py = R\"python(@call_py@)python\";\n")

wattlab_library(wattlab_lab
  SOURCES lab.cpp param_use.cpp reference/python.cpp reference/references.cpp runner_process.cpp
          second_opinion.cpp worker.cpp
  USES wattlab_devices wattlab_experiment wattlab_wire
  PRIVATE wattlab_dsl_files)
target_include_directories(wattlab_lab SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/embedded)

add_subdirectory(phases)
add_subdirectory(study)
add_subdirectory(remote)
