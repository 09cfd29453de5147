# What a compiled kernel needs around it. Nothing here includes LLVM.
wattlab_library(wattlab_jit_mlir_host
  SOURCES abi.cpp code_cache.cpp frame.cpp grid_kernel.cpp guarded_block.cpp heap.cpp kernel.cpp
          runtime.cpp symbols.cpp
  USES wattlab_kernel
  PRIVATE ${CMAKE_DL_LIBS})

function(wattlab_locate_runtime macro name)
  find_library(${macro} ${name} HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
  file(REAL_PATH ${${macro}} path)
  set_property(SOURCE symbols.cpp APPEND PROPERTY COMPILE_DEFINITIONS ${macro}="${path}")
endfunction()

wattlab_locate_runtime(WATTLAB_C_RUNNER_UTILS mlir_c_runner_utils)
wattlab_locate_runtime(WATTLAB_RUNNER_UTILS mlir_runner_utils)
wattlab_locate_runtime(WATTLAB_OPENMP omp)

wattlab_calls_compiled_code(runtime.cpp)
