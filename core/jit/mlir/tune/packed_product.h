#pragma once

#include "core/jit/mlir/tune/nest.h"
#include "core/jit/mlir/tune/tune.h"

namespace wattlab::jit {

/// True for a contraction whose sums have 32 bits or more.
bool suits_packed_product(mlir::linalg::LinalgOp operation);

/// Writes a packed and tiled product in front of `operation`. With `starts_at_zero` the output is
/// written without being read.
void write_packed_product(mlir::linalg::LinalgOp operation, bool starts_at_zero,
                          const Machine& machine);

}  // namespace wattlab::jit
