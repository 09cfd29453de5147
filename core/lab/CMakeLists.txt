add_subdirectory(experiment)
add_subdirectory(front_end)
add_subdirectory(measure)

# The side that hands out jobs.
wattlab_library(wattlab_lab PCH json
  SOURCES devices.cpp lab.cpp run.cpp run_json.cpp run_text.cpp
          runner/answer.cpp runner/frame.cpp runner/runner_process.cpp runner/untrusted.cpp
          runner/wire.cpp runner/worker.cpp
  USES wattlab_backend wattlab_experiment wattlab_measure
  PRIVATE wattlab_backend_ane wattlab_backend_cuda)

# The side that does them.
wattlab_library(wattlab_runner
  SOURCES runner/advice.cpp runner/execute.cpp runner/outputs.cpp runner/serve.cpp
  USES wattlab_lab
  PRIVATE wattlab_front_end_cuda_cpp wattlab_front_end_lua wattlab_front_end_mil
          wattlab_front_end_mlir wattlab_front_end_ptx)

add_subdirectory(study)
add_subdirectory(remote)
