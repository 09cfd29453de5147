# The programs find their resources at ../share/wattlab.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/resources ${PROJECT_BINARY_DIR}/share/wattlab SYMBOLIC)

wattlab_library(wattlab_terminal PCH json
  SOURCES terminal.cpp
  USES wattlab_lab)

wattlab_library(wattlab_dashboard
  SOURCES dashboard.cpp
  USES wattlab_telemetry)

wattlab_library(wattlab_commands PCH json
  SOURCES command_line.cpp compare_sessions.cpp comparison_text.cpp completion.cpp interruption.cpp
          debug_flags.cpp job_flags.cpp manual.cpp overwrite.cpp recording.cpp command_context.cpp via.cpp watch.cpp
          commands/agent.cpp commands/check.cpp commands/commands.cpp commands/compare.cpp
          commands/devices.cpp commands/exec.cpp commands/export.cpp commands/import.cpp
          commands/monitor.cpp commands/ptx.cpp commands/rewrite.cpp commands/roofline.cpp commands/run.cpp
          commands/selftest.cpp commands/serve.cpp commands/sweep.cpp commands/window.cpp
          commands/python.cpp python_experiment.cpp
  USES CLI11::CLI11 wattlab_front_end_mlir wattlab_prometheus wattlab_remote wattlab_runner
       wattlab_session wattlab_session_export wattlab_session_import wattlab_study wattlab_telemetry
       wattlab_dashboard wattlab_mil_analysis wattlab_selftest wattlab_terminal)

wattlab_program(wattlab
  SOURCES wattlab_main.cpp
  USES wattlab_commands)

wattlab_program(wattlab-jit
  SOURCES jit_main.cpp
  USES wattlab_backend_cpu wattlab_backend_cuda wattlab_runner)

wattlab_program(wattlab-gui PCH qt
  SOURCES gui_main.cpp
  USES wattlab_terminal wattlab_ui_report wattlab_ui_window)

add_library(wattlab_thread_stacks OBJECT EXCLUDE_FROM_ALL thread_stacks.cpp)
if(APPLE)
  foreach(program wattlab wattlab-jit wattlab-gui)
    target_link_libraries(${program} PRIVATE wattlab_thread_stacks)
  endforeach()
endif()

set_source_files_properties(command_line.cpp commands/selftest.cpp gui_main.cpp PROPERTIES
  COMPILE_DEFINITIONS WATTLAB_VERSION="${PROJECT_VERSION}")
