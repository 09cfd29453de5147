wattlab_library(wattlab_lab
  SOURCES lab.cpp runner_process.cpp worker.cpp
  USES wattlab_devices wattlab_experiment wattlab_wire)

add_subdirectory(study)
add_subdirectory(remote)
