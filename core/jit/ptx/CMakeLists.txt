wattlab_library(wattlab_simt_runtime
  SOURCES runtime/accumulators.cpp runtime/async_access.cpp runtime/bulk_copies.cpp
          runtime/cluster.cpp runtime/fragment.cpp runtime/in_flight.cpp runtime/mbarriers.cpp
          runtime/proxies.cpp runtime/tensor_core.cpp runtime/tensor_map.cpp runtime/wgmma.cpp debug/debugger.cpp debug/trace.cpp debug/warp_state.cpp
          runtime/access.cpp runtime/atomics.cpp runtime/barriers.cpp runtime/block.cpp
          runtime/builtins.cpp runtime/calls.cpp runtime/collectives.cpp runtime/grid.cpp
          runtime/journal.cpp runtime/lane_math.cpp runtime/matrices.cpp runtime/memory.cpp
          runtime/ordering.cpp runtime/profiler.cpp runtime/replay.cpp runtime/sanitizer.cpp
          runtime/shadow.cpp runtime/spare_copies.cpp runtime/transfers.cpp
  USES wattlab_kernel wattlab_ptx)

wattlab_library(wattlab_jit_ptx PCH llvm
  SOURCES cache.cpp compile.cpp layout.cpp load.cpp
          families/bits.cpp families/comparisons.cpp families/conversions.cpp families/curves.cpp
          families/async.cpp families/clusters.cpp families/families.cpp families/wgmma.cpp
          families/floats.cpp families/formats.cpp families/integers.cpp families/matrices.cpp
          families/memory.cpp families/transfer.cpp families/video.cpp families/warps.cpp
          translate/endings.cpp translate/flow.cpp translate/lanes.cpp translate/operands.cpp
          translate/registers.cpp translate/tracing.cpp translate/translator.cpp
  USES wattlab_kernel
  PRIVATE wattlab_simt_runtime)

wattlab_calls_compiled_code(runtime/block.cpp)
