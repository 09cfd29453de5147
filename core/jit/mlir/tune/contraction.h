#pragma once

#include <mlir/Dialect/Linalg/IR/Linalg.h>

#include <array>
#include <optional>

namespace wattlab::jit {

/// An operation that is `c += a × b`, seen as a batch of matrix products: a product in any layout,
/// batched or not, or a convolution.
struct Contraction {
  enum Group { batch, rows, columns, depth };

  struct Factor {
    unsigned operand = 0;
    mlir::Type stored;
    /// What widens it to the type of the sum, if anything.
    mlir::Operation* cast = nullptr;
  };

  /// A and B. B has the last dimension of the output.
  std::array<Factor, 2> factors;
  /// The type of the sum.
  mlir::Type element;
  /// For each loop.
  llvm::SmallVector<Group> groups;
};

/// Empty unless the operation is a contraction, and large enough to be worth tiling.
std::optional<Contraction> match_contraction(mlir::linalg::LinalgOp operation);

}  // namespace wattlab::jit
