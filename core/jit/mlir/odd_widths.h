#pragma once

#include "core/jit/mlir/passes.h"

namespace wattlab::jit {

/// Rewrites what LLVM gets wrong for vectors of integers such as i1, i5 or i24. It packs their
/// lanes in memory, where a memref gives each element whole bytes, and it misfolds their bitcasts.
void lower_odd_widths(Passes& passes);

}  // namespace wattlab::jit
