#pragma once

#include <mlir/Dialect/Linalg/IR/Linalg.h>

#include <optional>

#include "core/jit/mlir/tune/contraction.h"
#include "core/jit/mlir/tune/nest.h"
#include "core/jit/mlir/tune/tune.h"

namespace wattlab::jit::grids {

/// A kernel's loops are its rows, which are parallel, and its columns, which it reduces. This says
/// which of them an operation runs over.
enum class Level { row, element, reduction };

/// Where an operation gets an operand.
struct Origin {
  enum Kind { unused, scalar, stream, step };
  Kind kind = unused;
  /// Of the stream or the step.
  unsigned number = 0;
  unsigned result = 0;
  mlir::Value value;
};

/// One operation of a kernel.
struct Step {
  mutable mlir::linalg::LinalgOp operation;
  Level level = Level::row;
  /// The kernel's dimension for each of its loops; empty for a loop of one turn.
  llvm::SmallVector<std::optional<unsigned>> dimensions;
  /// For each operand.
  llvm::SmallVector<Origin> origins;
  /// For each result of a reduction, the associative operation that adds a term to it.
  llvm::SmallVector<mlir::Operation*> combiners;

  const Origin& init(unsigned result) const {
    return origins[operation.getNumDpsInputs() + result];
  }
};

/// A way in which a kernel goes through a buffer in global memory.
struct Stream {
  mlir::Value buffer;
  /// For each axis that is longer than 1, in the kernel's dimensions.
  llvm::SmallVector<mlir::AffineExpr> indices;
  /// An operand that goes this way.
  unsigned step = 0;
  unsigned operand = 0;
  /// False if it has one value for a whole row.
  bool per_element = false;
  /// What the kernel leaves there.
  std::optional<Origin> stored;

  mlir::Type element() const { return mlir::getElementTypeOrSelf(buffer); }
};

/// Consecutive linalg operations that can be one kernel, with values handed on in registers.
struct Fusion {
  llvm::SmallVector<Step, 4> steps;
  llvm::SmallVector<Stream, 4> streams;
  /// The step whose loops are the kernel's dimensions.
  unsigned seed = 0;
  /// Set if the seed is a matrix product or a convolution. All other steps are then of rows.
  std::optional<Contraction> contraction;

  bool reduces() const { return steps[seed].level == Level::reduction; }
  /// True if it reads each element once for one reduction, so that blocks can share a row.
  bool can_split_rows() const;
  /// True if a step loads from an address that it works out itself.
  bool gathers() const;
};

/// As many operations from `first` on as make one kernel. Empty if `first` cannot be tuned.
std::optional<Fusion> fuse_from(mlir::linalg::LinalgOp first);

/// Gives each operation on tensors that starts from a fill one of its own, right in front of it.
void separate_fills(mlir::ModuleOp module);

}  // namespace wattlab::jit::grids
