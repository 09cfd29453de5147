add_subdirectory(host)

wattlab_library(wattlab_jit_mlir PCH mlir
  SOURCES compiler.cpp engine.cpp entries.cpp grid.cpp ir.cpp nesting.cpp passes.cpp pipeline.cpp
          sanitize.cpp sizes.cpp tune/code.cpp tune/contraction.cpp
          tune/nest.cpp tune/tune.cpp
  USES wattlab_kernel
  PRIVATE wattlab_jit_mlir_host)
