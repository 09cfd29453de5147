#include "core/jit/mlir/memory/unwritten.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "core/jit/mlir/ir.h"

namespace wattlab::jit {
namespace {

namespace vector = mlir::vector;
using mlir::Operation;
using mlir::Value;
using mlir::linalg::LinalgOp;

constexpr int deepest_call = 8;

bool is_empty_tensor(Operation* operation) {
  auto allocation = mlir::dyn_cast<mlir::bufferization::AllocTensorOp>(operation);
  return allocation ? !allocation.getCopy() : mlir::isa<mlir::tensor::EmptyOp>(operation);
}

bool ignores_contents(mlir::OpOperand& use) {
  auto structured = mlir::dyn_cast<LinalgOp>(use.getOwner());
  return structured ? !structured.payloadUsesValueFromOperand(&use)
                    : mlir::isa<mlir::tensor::DimOp>(use.getOwner());
}

bool is_arithmetic(Operation* operation) {
  const llvm::StringRef dialect = operation->getName().getDialectNamespace();
  return dialect == "arith" || dialect == "math" ||
         mlir::isa<vector::FMAOp, vector::ContractionOp, vector::OuterProductOp,
                   vector::ReductionOp, vector::MultiDimReductionOp>(operation);
}

/// True if arithmetic on `read` is stored or returned. A copy, or a value that a select or a branch
/// may drop, can be harmless.
bool is_computed_with(Value read) {
  llvm::SetVector<Value> reached;
  reached.insert(read);
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (mlir::OpOperand& use : reached[i].getUses()) {
      Operation* user = use.getOwner();
      if (user->getBlock() != read.getParentBlock()) continue;
      if (is_arithmetic(user)) {
        if (mlir::isa<mlir::arith::SelectOp>(user) && use.getOperandNumber() > 0) continue;
        reached.insert_range(user->getResults());
      } else if (mlir::isa<mlir::func::ReturnOp>(user)) {
        if (user->getParentOfType<mlir::func::FuncOp>().isPublic()) return true;
      } else if (i > 0 && (mlir::isa<mlir::linalg::YieldOp>(user) ||
                           mlir::hasEffect<mlir::MemoryEffects::Write>(user))) {
        return true;
      }
    }
  }
  return false;
}

/// True if no write can come before the first time that `read` runs.
bool comes_first(Operation* read, Value buffer) {
  mlir::Block* block = buffer.getParentBlock();
  Operation* outermost = block->findAncestorOpInBlock(*read);
  if (outermost == nullptr) return false;
  const mlir::DominanceInfo dominance;
  return llvm::all_of(writes_to(buffer), [&](mlir::OpOperand* write) {
    Operation* around = block->findAncestorOpInBlock(*write->getOwner());
    return around == nullptr || outermost->isBeforeInBlock(around) ||
           dominance.dominates(read, write->getOwner());
  });
}

/// The operation that is sure to compute with the first contents of `buffer`; null if none is.
mlir::OpOperand* sure_read(Value buffer, const Uses& reads, FirstContents& contents, int depth) {
  for (mlir::OpOperand* use : reads) {
    Operation* user = use->getOwner();
    if (!comes_first(user, buffer)) continue;
    if (const Value parameter = parameter_for(*use)) {
      if (depth == deepest_call || llvm::count(user->getOperands(), use->get()) > 1) continue;
      if (auto* inner = sure_read(parameter, contents.reads_of(parameter), contents, depth + 1)) {
        return inner;
      }
    } else if (auto structured = mlir::dyn_cast<LinalgOp>(user)) {
      if (is_computed_with(structured.getMatchingBlockArgument(use))) return use;
    } else if (mlir::isa<mlir::memref::AtomicRMWOp>(user)) {
      if (mlir::cast<mlir::memref::AtomicRMWOp>(user).getKind() !=
          mlir::arith::AtomicRMWKind::assign) {
        return use;
      }
    } else if (user->getNumResults() == 1 && mlir::hasEffect<mlir::MemoryEffects::Read>(user) &&
               is_computed_with(user->getResult(0))) {
      return use;
    }
  }
  return nullptr;
}

/// No fewer than the elements that are ever written; empty if that is not plain.
std::optional<std::int64_t> most_written(Value buffer) {
  std::int64_t total = 0;
  for (mlir::OpOperand* write : writes_to(buffer)) {
    Operation* user = write->getOwner();
    const auto type = mlir::cast<mlir::ShapedType>(write->get().getType());
    if (mlir::isa<mlir::func::ReturnOp>(user)) continue;
    if (user->getBlock() != buffer.getParentBlock() || !type.hasStaticShape() ||
        type.getElementType() != mlir::getElementTypeOrSelf(buffer)) {
      return std::nullopt;
    }
    if (auto structured = mlir::dyn_cast<LinalgOp>(user)) {
      if (structured.hasDynamicShape()) return std::nullopt;
      total += std::min(type.getNumElements(),
                        mlir::ShapedType::getNumElements(structured.getStaticLoopRanges()));
    } else if (mlir::isa<mlir::memref::CopyOp, mlir::memref::StoreOp>(user)) {
      total += mlir::isa<mlir::memref::StoreOp>(user) ? 1 : type.getNumElements();
    } else {
      return std::nullopt;
    }
  }
  return total;
}

}  // namespace

void separate_empty_tensors(mlir::ModuleOp module) {
  for (Operation* empty : collect<Operation*>(module)) {
    if (!is_empty_tensor(empty)) continue;
    for (mlir::OpOperand& use : llvm::make_early_inc_range(empty->getUses())) {
      if (empty->hasOneUse() || ignores_contents(use)) continue;
      Operation* user = empty->getBlock()->findAncestorOpInBlock(*use.getOwner());
      use.set(mlir::OpBuilder(user != nullptr ? user : empty).clone(*empty)->getResult(0));
    }
  }
}

bool warn_of_unwritten(Value allocation, const Uses& reads, FirstContents& contents) {
  const auto type = mlir::cast<mlir::MemRefType>(allocation.getType());
  if (llvm::is_contained(type.getShape(), 0)) return false;
  if (mlir::OpOperand* use = sure_read(allocation, reads, contents, 0)) {
    auto structured = mlir::dyn_cast<LinalgOp>(use->getOwner());
    mlir::InFlightDiagnostic warning = mlir::emitWarning(use->getOwner()->getLoc());
    warning << "this " << use->getOwner()->getName().getStringRef()
            << (structured && structured.isDpsInit(use) ? " accumulates into" : " reads")
            << " memory that was never written; fill it first, as with linalg.fill";
    warning.attachNote(allocation.getLoc())
        << "the memory comes from here, and does not start as zeros";
    return true;
  }
  const auto is_returned = [&](mlir::OpOperand* use) {
    auto exit = mlir::dyn_cast<mlir::func::ReturnOp>(use->getOwner());
    return exit && exit.getParentOp().isPublic() &&
           mlir::cast<mlir::ShapedType>(use->get().getType()) == type;
  };
  if (!type.hasStaticShape() || llvm::none_of(reads, is_returned)) return false;
  const std::optional<std::int64_t> written = most_written(allocation);
  if (!written || *written >= type.getNumElements()) return false;
  mlir::emitWarning(allocation.getLoc())
      << "this memory is returned with at most " << *written << " of its " << type.getNumElements()
      << " elements written; fill it first, as with linalg.fill";
  return true;
}

}  // namespace wattlab::jit
