#pragma once

#include "core/jit/mlir/tune/nest.h"
#include "core/jit/mlir/tune/tune.h"

namespace wattlab::jit {

/// True for a regular operation that is `c += a × b` and large enough to be worth packing: a
/// matrix product in any layout, batched or not, or a convolution.
bool is_contraction(mlir::linalg::LinalgOp operation);

/// Writes a packed and tiled product in front of `operation`. With `starts_at_zero` the output is
/// written without being read.
void write_contraction(mlir::linalg::LinalgOp operation, bool starts_at_zero,
                       const Machine& machine);

}  // namespace wattlab::jit
