wattlab_library(wattlab_mlir_harness SOURCES harness.cpp kernels.cpp USES wattlab_jit_mlir)

wattlab_test(mlir_engine SOURCES engine_test.cpp USES wattlab_mlir_harness)
target_compile_definitions(test_mlir_engine PRIVATE
  WATTLAB_C_COMPILER="${CMAKE_C_COMPILER}" WATTLAB_MLIR_OPT="${LLVM_TOOLS_BINARY_DIR}/mlir-opt")
wattlab_test(mlir_bounds SOURCES bounds_test.cpp USES wattlab_mlir_harness)
wattlab_test(mlir_memory
  SOURCES memory_test.cpp
  USES wattlab_mlir_harness
  NEEDS wattlab wattlab-jit)
wattlab_test(mlir_ordinary
  SOURCES ordinary_test.cpp
  USES wattlab_mlir_harness
  NEEDS wattlab wattlab-jit)
wattlab_test(mlir_tune SOURCES tune_test.cpp USES wattlab_mlir_harness rapidcheck)
wattlab_test(mlir_gpu
  SOURCES gpu_test.cpp
  USES wattlab_mlir_harness wattlab_backend_cpu
  NEEDS wattlab wattlab-jit)
wattlab_test(mlir_grid
  SOURCES grid_test.cpp
  USES wattlab_mlir_harness wattlab_backend_cpu
  NEEDS wattlab wattlab-jit)
