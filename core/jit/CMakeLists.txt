add_subdirectory(mlir)
add_subdirectory(mil)
add_subdirectory(ptx)
