#pragma once

#include <mlir/IR/BuiltinOps.h>

#include "core/jit/mlir/host/kernel.h"

namespace wattlab::jit {

/// Which values each value of a bufferized module may reach, in any order of execution. A memref
/// stands for its contents.
class DataFlow {
 public:
  explicit DataFlow(mlir::ModuleOp module);

  /// The values that it reaches in one step.
  llvm::ArrayRef<mlir::Value> successors(mlir::Value value) const;
  /// Whether it may reach a condition, a loop's bound, an index or code that cannot be followed.
  bool may_control(mlir::Value value) const { return controlling_.contains(value); }

 private:
  void add(mlir::Operation* operation);
  void add_terminator(mlir::Operation* operation);
  void add_call(mlir::Operation* operation);
  void add_structure(mlir::Operation* operation);
  void add_access(mlir::Operation* operation);
  /// Memrefs become aliases.
  void pass(mlir::Value from, mlir::Value to);
  void pass_each(mlir::ValueRange from, mlir::ValueRange to);
  void reach(mlir::Value from, mlir::Value to);
  void control(mlir::ValueRange values);

  using Edges = llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Value, 2>>;
  Edges successors_;
  Edges predecessors_;
  llvm::SetVector<mlir::Value> controlling_;
  llvm::DenseMap<mlir::Attribute, mlir::Value> globals_;
};

/// For each parameter of the entry, and each global.
Dependences find_dependences(mlir::ModuleOp module, const std::string& entry);

}  // namespace wattlab::jit
