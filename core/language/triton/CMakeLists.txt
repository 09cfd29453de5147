wattlab_library(wattlab_front_end_triton PCH json
  SOURCES compile.cpp open.cpp
  USES wattlab_front_end_ptx
  PRIVATE wattlab_backend_cuda wattlab_devices wattlab_experiment wattlab_front_end_cuda_cpp)
wattlab_embed_python(wattlab_front_end_triton compile.py)
