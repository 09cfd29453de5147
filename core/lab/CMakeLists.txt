wattlab_library(wattlab_lab
  SOURCES lab.cpp param_use.cpp reference/python.cpp reference/references.cpp runner_process.cpp
          rewrite_check.cpp second_opinion.cpp worker.cpp
  USES wattlab_devices wattlab_experiment wattlab_wire
  PRIVATE wattlab_dsl_files)
wattlab_embed_python(wattlab_lab reference/call.py)

add_subdirectory(phases)
add_subdirectory(study)
add_subdirectory(remote)
