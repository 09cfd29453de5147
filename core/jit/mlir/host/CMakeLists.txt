# What a compiled kernel needs around it. Nothing here includes LLVM.
wattlab_library(wattlab_jit_mlir_host
  SOURCES abi.cpp code_cache.cpp frame.cpp grid_kernel.cpp grid_launch.cpp guarded_block.cpp
          heap.cpp kernel.cpp runtime.cpp symbols.cpp
  USES wattlab_kernel
  PRIVATE ${CMAKE_DL_LIBS})

# Each is loaded by its versioned name, which is there without the development packages.
function(wattlab_locate_runtime macro name)
  find_library(${macro}_FILE NAMES lib${name}.so.${LLVM_VERSION_MAJOR}.${LLVM_VERSION_MINOR} ${name}
               HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
  set_property(SOURCE symbols.cpp APPEND PROPERTY COMPILE_DEFINITIONS ${macro}="${${macro}_FILE}")
endfunction()

# Debian lets only one version of OpenMP be installed, and gives each this name.
find_library(WATTLAB_OPENMP_FILE libomp.so.5)
wattlab_locate_runtime(WATTLAB_OPENMP omp)
wattlab_locate_runtime(WATTLAB_ASYNC_RUNTIME mlir_async_runtime)
wattlab_locate_runtime(WATTLAB_C_RUNNER_UTILS mlir_c_runner_utils)
wattlab_locate_runtime(WATTLAB_RUNNER_UTILS mlir_runner_utils)

wattlab_calls_compiled_code(runtime.cpp)
