#include "core/jit/mlir/tensors.h"

#include <mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h>
#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/SparseTensor/IR/SparseTensor.h>
#include <mlir/Interfaces/DestinationStyleOpInterface.h>

namespace wattlab::jit {
namespace {

namespace bufferization = mlir::bufferization;
using mlir::Value;
using mlir::func::FuncOp;

constexpr llvm::StringLiteral access = "bufferization.access";

mlir::Type as_dense(mlir::Type type) {
  return is_sparse(type) ? mlir::cast<mlir::RankedTensorType>(type).dropEncoding() : type;
}

void convert_at_boundary(FuncOp function) {
  using mlir::sparse_tensor::ConvertOp;
  auto builder = mlir::OpBuilder::atBlockBegin(&function.front());
  for (mlir::BlockArgument argument : function.getArguments()) {
    const mlir::Type sparse = argument.getType();
    if (!is_sparse(sparse)) continue;
    argument.setType(as_dense(sparse));
    auto converted = ConvertOp::create(builder, function.getLoc(), sparse, argument);
    argument.replaceAllUsesExcept(converted, converted);
  }
  for (auto exit : function.getOps<mlir::func::ReturnOp>()) {
    builder.setInsertionPoint(exit);
    for (mlir::OpOperand& result : exit->getOpOperands()) {
      const mlir::Type type = result.get().getType();
      if (!is_sparse(type)) continue;
      result.set(ConvertOp::create(builder, exit.getLoc(), as_dense(type), result.get()));
    }
  }
  function.setType(
      builder.getFunctionType(function.front().getArgumentTypes(),
                              llvm::map_to_vector(function.getResultTypes(), as_dense)));
}

/// Upstream folds a conversion to a dense tensor into the operation before it. That would then
/// start from an empty dense tensor, which unlike a sparse one is not all zeros.
void keep_results_sparse(mlir::ModuleOp module) {
  for (auto convert : collect<mlir::sparse_tensor::ConvertOp>(module)) {
    const Value source = convert.getSource();
    if (is_sparse(convert.getType()) || !is_sparse(source.getType()) ||
        !source.getDefiningOp<mlir::DestinationStyleOpInterface>()) {
      continue;
    }
    mlir::OpBuilder builder(convert);
    convert.getSourceMutable().set(
        mlir::sparse_tensor::LoadOp::create(builder, convert.getLoc(), source));
  }
}

/// Upstream would only say "op was not bufferized", and of the last such operation.
void refuse_unbufferizable(mlir::ModuleOp module) {
  module.walk<mlir::WalkOrder::PreOrder>([](mlir::Operation* operation) {
    if (!bufferization::hasTensorSemantics(operation) || operation->use_empty() ||
        mlir::isa<bufferization::BufferizableOpInterface>(operation)) {
      return mlir::WalkResult::advance();
    }
    operation->emitError() << "the default pipeline cannot lower this "
                           << operation->getName().getStringRef()
                           << " on tensors; lower it with a pipeline of your own";
    return mlir::WalkResult::interrupt();
  });
}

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
  for (const auto [number, type] : llvm::enumerate(external.getArgumentTypes())) {
    if (!mlir::isa<mlir::UnrankedTensorType>(type) || external.getArgAttr(number, access)) continue;
    external.setArgAttr(number, access, mlir::StringAttr::get(external.getContext(), "read"));
  }
}

}  // namespace

bool is_sparse(mlir::Type type) {
  return mlir::sparse_tensor::getSparseTensorEncoding(type) != nullptr;
}

bool uses_tensors(mlir::ModuleOp module) {
  return has_type(module, llvm::IsaPred<mlir::TensorType>);
}

void make_entries_dense(mlir::ModuleOp module) {
  for (auto function : module.getOps<FuncOp>()) {
    if (function.isExternal() ||
        (llvm::none_of(function.getArgumentTypes(), is_sparse) &&
         llvm::none_of(function.getResultTypes(), is_sparse)) ||
        !function.symbolKnownUseEmpty(module)) {
      continue;
    }
    convert_at_boundary(function);
    function.emitRemark(
        "this takes and returns its sparse tensors as dense ones, and its time includes "
        "converting them");
  }
}

void give_tensors_memory(Passes& passes) {
  const bool has_sparse = has_type(passes.module(), is_sparse);
  if (!has_sparse) passes.apply("wattlab-check-tensors", refuse_unbufferizable);
  for (auto function : passes.module().getOps<FuncOp>()) {
    if (function.isExternal()) {
      declare_reads(function);
    } else if (function.isPublic()) {
      protect_arguments(function);
    }
  }
  if (has_sparse) {
    passes.apply("wattlab-keep-results-sparse", keep_results_sparse);
    passes.run(
        "linalg-generalize-named-ops,sparsification-and-bufferization,"
        "sparse-storage-specifier-to-llvm");
  } else {
    passes.run(
        "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
        "function-boundary-type-conversion=identity-layout-map}");
  }
  // The translation to LLVM would warn of it.
  for (auto function : passes.module().getOps<FuncOp>()) {
    for (unsigned number = 0; number < function.getNumArguments(); ++number) {
      function.removeArgAttr(number, access);
    }
  }
}

}  // namespace wattlab::jit
