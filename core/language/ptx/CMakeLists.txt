wattlab_library(wattlab_front_end_ptx
  SOURCES breakpoints.cpp launch_rules.cpp line_map.cpp module_kernel.cpp module_variables.cpp open.cpp origins.cpp
          ptx_program.cpp signature.cpp dependence/dependence.cpp dependence/flow_graph.cpp
          dependence/register_flow.cpp
  USES wattlab_backend wattlab_ptx
  PRIVATE wattlab_cuda_toolkit wattlab_devices wattlab_experiment wattlab_tensor_view)
