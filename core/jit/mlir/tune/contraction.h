#pragma once

#include "core/jit/mlir/tune/nest.h"
#include "core/jit/mlir/tune/tune.h"

namespace wattlab::jit {

/// True for a regular operation that is `c += a × b` and large enough to be worth packing: a
/// matrix product in any layout, batched or not, or a convolution.
bool is_contraction(mlir::linalg::LinalgOp operation);

/// A contraction as a batch of products of A and B. B has the last dimension of the output.
struct Contraction {
  enum Role { batch, rows, columns, depth };

  std::array<unsigned, 2> operands;
  /// What widens each to the type of the sum, if anything.
  std::array<mlir::Operation*, 2> casts;
  /// For each loop.
  llvm::SmallVector<Role> roles;
};
/// It also takes sums of 16-bit floats, which a GPU adds in `f32`.
std::optional<Contraction> analyse_contraction(mlir::linalg::LinalgOp operation);

/// Writes a packed and tiled product in front of `operation`. With `starts_at_zero` the output is
/// written without being read.
void write_contraction(mlir::linalg::LinalgOp operation, bool starts_at_zero,
                       const Machine& machine);

}  // namespace wattlab::jit
