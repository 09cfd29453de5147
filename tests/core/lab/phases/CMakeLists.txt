wattlab_test(phases SOURCES phases_test.cpp USES wattlab_study NEEDS wattlab stand_in_nvml)

find_path(WATTLAB_NVTX_HEADERS nvtx3/nvtx3.hpp
          PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(WATTLAB_NVTX_HEADERS)
  wattlab_program(nvtx_ranges SOURCES nvtx_ranges.cpp USES ${CMAKE_DL_LIBS})
  target_include_directories(nvtx_ranges SYSTEM PRIVATE ${WATTLAB_NVTX_HEADERS})
  add_dependencies(test_phases nvtx_ranges)
endif()
