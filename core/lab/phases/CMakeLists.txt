wattlab_library(wattlab_phases
  SOURCES ledger.cpp listener.cpp phase_text.cpp
  USES wattlab_measure wattlab_wire)

# It is loaded into other people's programs, so it needs nothing but the C library.
wattlab_module(nvtx SOURCES nvtx.cpp)
target_compile_options(wattlab_module_nvtx PRIVATE -fno-exceptions -fno-sanitize=all)
target_link_options(wattlab_module_nvtx PRIVATE -nostdlib++ -fno-sanitize=all)
