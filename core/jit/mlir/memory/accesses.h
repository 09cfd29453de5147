#pragma once

#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/IR/Dominance.h>

namespace wattlab::jit {

using Uses = llvm::SmallVector<mlir::OpOperand*>;

bool is_memref(mlir::Value value);
bool is_on_device(mlir::Operation* operation);

/// The element that a scalar load or store goes to.
struct Element {
  mlir::AffineMap map;
  llvm::SmallVector<mlir::Value> operands;

  bool operator==(const Element&) const = default;
};
/// Empty unless `use` is the memref of such a load or store.
std::optional<Element> accessed_element(mlir::OpOperand& use);

/// True if the indexing map of `output` reaches each of its elements.
bool spans(mlir::linalg::LinalgOp operation, mlir::OpOperand& output);
/// True if it does, and no other loop can be empty.
bool writes_all_of(mlir::linalg::LinalgOp operation, mlir::OpOperand& output);

/// The parameter that receives `use` in a call or launch of a function with a body; else null.
mlir::BlockArgument parameter_for(mlir::OpOperand& use);

/// The uses of `buffer` and of its views that may write to it.
Uses writes_to(mlir::Value buffer);

/// Finds what may see the contents that a memref has before the kernel writes to it. The IR must
/// not change meanwhile.
class FirstContents {
 public:
  /// Never too few: handing the memref to what cannot be followed counts as a read.
  Uses reads_of(mlir::Value buffer);

 private:
  using Operations = llvm::SmallVector<mlir::Operation*>;

  void find_reads(mlir::Value view, Operations overwrites, const Operations& of_buffer,
                  Uses& found);
  Operations overwrites_of(mlir::Value view);
  mlir::Operation* overwrite_by(mlir::OpOperand& use);
  bool may_read(mlir::OpOperand& use);
  bool is_stored_before(mlir::OpOperand& use);
  bool follows_any(const Operations& earlier, mlir::Operation* operation);

  mlir::DominanceInfo dominance_;
  /// For the parameters of callees. A recursive call finds the cautious answer here.
  llvm::DenseMap<mlir::Value, bool> is_read_;
  llvm::DenseMap<mlir::Value, bool> is_overwritten_;
};

}  // namespace wattlab::jit
