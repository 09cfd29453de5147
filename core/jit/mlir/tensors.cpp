#include "core/jit/mlir/tensors.h"

#include <mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h>
#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace wattlab::jit {
namespace {

namespace bufferization = mlir::bufferization;
using mlir::Value;
using mlir::func::FuncOp;

bool has_type(mlir::ModuleOp module, llvm::function_ref<bool(mlir::Type)> is_wanted) {
  bool found = false;
  module.walk([&](mlir::Operation* operation) {
    auto function = mlir::dyn_cast<FuncOp>(operation);
    found = found || llvm::any_of(operation->getResultTypes(), is_wanted) ||
            (function && llvm::any_of(function.getArgumentTypes(), is_wanted));
  });
  return found;
}

/// A result that is to be put in an argument goes to a copy of it.
void copy_destinations(FuncOp function) {
  const auto is_argument = [&](Value value) {
    const auto argument = mlir::dyn_cast<mlir::BlockArgument>(value);
    return argument && argument.getOwner() == &function.front() &&
           mlir::isa<mlir::RankedTensorType>(value.getType());
  };
  const bufferization::BufferizationOptions options;
  const bufferization::AnalysisState aliases(options);
  for (auto write : collect<bufferization::MaterializeInDestinationOp>(function)) {
    if (!mlir::isa<mlir::TensorType>(write.getDest().getType())) continue;
    for (Value origin :
         aliases.findValueInReverseUseDefChain(&write.getDestMutable(), is_argument)) {
      if (!is_argument(origin)) continue;
      auto builder = mlir::OpBuilder::atBlockBegin(&function.front());
      auto copy = bufferization::AllocTensorOp::create(
          builder, write.getLoc(), mlir::cast<mlir::RankedTensorType>(origin.getType()),
          mlir::ValueRange(), origin);
      origin.replaceAllUsesExcept(copy, copy);
    }
  }
}

void protect_arguments(FuncOp function) {
  copy_destinations(function);
  for (const mlir::BlockArgument argument : function.getArguments()) {
    if (!mlir::isa<mlir::TensorType>(argument.getType())) continue;
    function.setArgAttr(argument.getArgNumber(), "bufferization.writable",
                        mlir::BoolAttr::get(function.getContext(), false));
  }
}

/// Upstream assumes that an external function writes to each tensor, and cannot copy an unranked
/// one to keep it safe. Those who take one, such as `printMemrefF32`, only read it.
void declare_reads(FuncOp external) {
  constexpr llvm::StringLiteral access = "bufferization.access";
  for (const auto [number, type] : llvm::enumerate(external.getArgumentTypes())) {
    if (!mlir::isa<mlir::UnrankedTensorType>(type) || external.getArgAttr(number, access)) continue;
    external.setArgAttr(number, access, mlir::StringAttr::get(external.getContext(), "read"));
  }
}

}  // namespace

bool uses_tensors(mlir::ModuleOp module) {
  return has_type(module, llvm::IsaPred<mlir::TensorType>);
}

bool uses_sparse_tensors(mlir::ModuleOp module) {
  return has_type(module, [](mlir::Type type) {
    const auto tensor = mlir::dyn_cast<mlir::RankedTensorType>(type);
    return tensor && tensor.getEncoding() &&
           tensor.getEncoding().getDialect().getNamespace() == "sparse_tensor";
  });
}

void give_tensors_memory(Passes& passes) {
  for (auto function : passes.module().getOps<FuncOp>()) {
    if (function.isExternal()) {
      declare_reads(function);
    } else if (function.isPublic()) {
      protect_arguments(function);
    }
  }
  if (uses_sparse_tensors(passes.module())) {
    passes.run(
        "linalg-generalize-named-ops,sparsification-and-bufferization,"
        "sparse-storage-specifier-to-llvm");
  } else {
    passes.run(
        "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
        "function-boundary-type-conversion=identity-layout-map}");
  }
}

}  // namespace wattlab::jit
