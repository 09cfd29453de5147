add_subdirectory(host)

wattlab_library(wattlab_jit_mlir PCH mlir
  SOURCES compiler.cpp engine.cpp entries.cpp grid.cpp ir.cpp nesting.cpp odd_widths.cpp passes.cpp
          pipeline.cpp sanitize.cpp sizes.cpp
          constants.cpp foreign_dialects.cpp large_globals.cpp listings.cpp narrow_floats.cpp
          narrow_index.cpp outline.cpp parse.cpp tensors.cpp threads.cpp
          gpu/elements.cpp gpu/fusion.cpp gpu/map.cpp gpu/math.cpp gpu/multiplier.cpp gpu/plan.cpp
          gpu/product.cpp gpu/reduction.cpp gpu/space.cpp gpu/teams.cpp gpu/thread.cpp gpu/tune.cpp
          gpu/independence.cpp gpu/loops.cpp gpu/to_ptx.cpp gpu/warps.cpp
          memory/accesses.cpp memory/checked_launch.cpp memory/data_flow.cpp memory/overruns.cpp
          memory/partial_writes.cpp memory/poison.cpp memory/unwritten.cpp
          tune/code.cpp tune/contraction.cpp tune/exponential.cpp tune/nest.cpp tune/pack.cpp
          tune/packed_product.cpp
          tune/softmax.cpp tune/streams.cpp tune/tile.cpp tune/tune.cpp
  USES wattlab_kernel
  PRIVATE wattlab_jit_mlir_host)
