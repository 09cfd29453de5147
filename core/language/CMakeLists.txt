add_subdirectory(ptx)
add_subdirectory(lua)
add_subdirectory(cuda_cpp)
add_subdirectory(mil)
add_subdirectory(mlir)
add_subdirectory(triton)

wattlab_library(wattlab_front_ends
  SOURCES program.cpp
  USES wattlab_backend wattlab_record
  PRIVATE wattlab_front_end_cuda_cpp wattlab_front_end_lua wattlab_front_end_mil
          wattlab_front_end_mlir wattlab_front_end_ptx wattlab_front_end_triton)
