wattlab_library(wattlab_front_end_cuda_cpp
  SOURCES architecture.cpp
          attempts.cpp compile.cpp compilers.cpp declarations.cpp host_code.cpp names.cpp nvcc.cpp
          nvrtc.cpp open.cpp options.cpp stand_ins.cpp tokens.cpp types.cpp
  USES wattlab_front_end_ptx
  PRIVATE wattlab_backend_cuda wattlab_cuda_toolkit wattlab_devices wattlab_experiment)
