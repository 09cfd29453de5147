#pragma once

#include <mlir/IR/AsmState.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/Diagnostics.h>

#include <memory>
#include <string>
#include <string_view>

#include "core/base/source.h"

namespace wattlab::jit {

using OwnedModule = mlir::OwningOpRef<mlir::ModuleOp>;

/// A context that knows every upstream dialect, extension and translation.
std::unique_ptr<mlir::MLIRContext> make_context();

/// Collects what MLIR says for as long as it lives.
class Messages {
 public:
  Messages(mlir::MLIRContext& context, std::string path);

  Location place(mlir::Location location) const;
  /// In the source itself; 0 for a place in another file, or none.
  int line_of(mlir::Location location) const;
  void add(Diagnostic diagnostic) { diagnostics_.push_back(std::move(diagnostic)); }
  Diagnostics take() { return std::exchange(diagnostics_, {}); }
  /// All that was said. `otherwise` is the error if MLIR gave none.
  Failed failure(std::string_view otherwise);

 private:
  void collect(mlir::Diagnostic& diagnostic);

  std::string path_;
  Diagnostics diagnostics_;
  mlir::ScopedDiagnosticHandler handler_;
};

/// Parses and verifies text or bytecode.
Result<OwnedModule> parse(const Source& source, mlir::MLIRContext& context, Messages& messages);

/// Large constants are left out. `places` gets where each operation is in the text.
std::string print(mlir::Operation* operation, mlir::AsmState::LocationMap* places = nullptr);

/// True if an operation inside `root` has a name that starts with `prefix`.
bool contains(mlir::Operation* root, std::string_view prefix);

/// A vector or memref of the same shape as `type` that holds `element`s; for a scalar, `element`.
mlir::Type with_element(mlir::Type type, mlir::Type element);

/// The operations of one kind inside `root`, outermost first, for changing them as one goes.
template <typename Op>
llvm::SmallVector<Op> collect(mlir::Operation* root) {
  llvm::SmallVector<Op> found;
  root->walk<mlir::WalkOrder::PreOrder>([&](Op operation) { found.push_back(operation); });
  return found;
}

/// A type or attribute as MLIR spells it.
template <typename T>
std::string spell(const T& thing) {
  std::string text;
  llvm::raw_string_ostream(text) << thing;
  return text;
}

}  // namespace wattlab::jit
