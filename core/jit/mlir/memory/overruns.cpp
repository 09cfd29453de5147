#include "core/jit/mlir/memory/overruns.h"

#include <llvm/Config/llvm-config.h>
#include <mlir/Analysis/DataFlow/IntegerRangeAnalysis.h>
#include <mlir/Analysis/DataFlow/Utils.h>
#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Interfaces/Utils/InferIntRangeCommon.h>

#include "core/jit/mlir/ir.h"
#include "core/jit/mlir/memory/accesses.h"
#include "core/jit/mlir/memory/checked_launch.h"

namespace wattlab::jit {
namespace {

namespace memref = mlir::memref;
using mlir::Operation;

/// LLVM may keep an alloca of this many elements in registers.
constexpr std::int64_t most_in_registers = 256;

/// The verifier has checked the sizes of these.
bool keeps_in_bounds(mlir::OpOperand& use) {
  Operation* user = use.getOwner();
  if (parameter_for(use) ||
      mlir::isa<memref::DeallocOp, memref::DimOp, mlir::func::ReturnOp, mlir::gpu::DeallocOp>(
          user)) {
    return true;
  }
  if (!mlir::cast<mlir::ShapedType>(use.get().getType()).hasStaticShape()) return false;
  if (mlir::isa<memref::SubViewOp>(user)) return user->getNumOperands() == 1;
  if (auto structured = mlir::dyn_cast<mlir::linalg::LinalgOp>(user)) {
    return structured.getMatchingIndexingMap(&use).isProjectedPermutation(true);
  }
  return mlir::isa<memref::CopyOp, memref::CastOp, memref::CollapseShapeOp, memref::ExpandShapeOp>(
      user);
}

bool relies_on_alignment(mlir::OpOperand& use) {
  Operation* user = use.getOwner();
  const auto holds_vectors = [](mlir::Value value) {
    return is_memref(value) && mlir::isa<mlir::VectorType>(mlir::getElementTypeOrSelf(value));
  };
  const auto is_nontemporal = user->getAttrOfType<mlir::BoolAttr>("nontemporal");
  return (user->hasAttr("alignment") && !mlir::isa<memref::AssumeAlignmentOp>(user)) ||
         (is_nontemporal && is_nontemporal.getValue()) || holds_vectors(use.get()) ||
         llvm::any_of(user->getResults(), holds_vectors) ||
         mlir::isa<memref::ExtractAlignedPointerAsIndexOp, mlir::UnrealizedConversionCastOp>(
             user) ||
         (mlir::isa<mlir::CallOpInterface>(user) && !parameter_for(use));
}

mlir::ConstantIntRanges range_of(mlir::AffineExpr index,
                                 llvm::ArrayRef<mlir::ConstantIntRanges> dimensions,
                                 [[maybe_unused]] llvm::ArrayRef<mlir::ConstantIntRanges> symbols) {
#if LLVM_VERSION_MAJOR >= 22
  return mlir::intrange::inferAffineExpr(index, dimensions, symbols);
#else
  // MLIR 21 cannot bound arithmetic, so such an index may be anything.
  if (const auto dimension = mlir::dyn_cast<mlir::AffineDimExpr>(index)) {
    return dimensions[dimension.getPosition()];
  }
  if (const auto number = mlir::dyn_cast<mlir::AffineConstantExpr>(index)) {
    return mlir::ConstantIntRanges::constant(llvm::APInt(64, number.getValue(), true));
  }
  return mlir::ConstantIntRanges::maxRange(64);
#endif
}

/// False if the ranges of its indices show that a scalar access keeps inside a static shape.
bool may_leave(const Element& element, mlir::MemRefType type, const mlir::DataFlowSolver& ranges) {
  llvm::SmallVector<mlir::ConstantIntRanges> operands;
  for (const mlir::Value operand : element.operands) {
    const auto* known = ranges.lookupState<mlir::dataflow::IntegerValueRangeLattice>(operand);
    if (known == nullptr || known->getValue().isUninitialized()) return true;
    operands.push_back(known->getValue().getValue());
  }
  const llvm::ArrayRef all(operands);
  return llvm::any_of(llvm::zip(element.map.getResults(), type.getShape()), [&](const auto& axis) {
    const mlir::ConstantIntRanges range =
        range_of(std::get<0>(axis), all.take_front(element.map.getNumDims()),
                 all.drop_front(element.map.getNumDims()));
    return range.smin().isNegative() || range.smax().sge(std::get<1>(axis));
  });
}

/// Guarding keeps an alloca out of registers, so a small one is guarded only for an index that
/// would keep it out anyway.
bool needs_guard(memref::AllocaOp alloca, const mlir::DataFlowSolver& ranges) {
  const mlir::MemRefType type = alloca.getType();
  const bool is_large = !type.hasStaticShape() || type.getNumElements() > most_in_registers;
  return llvm::any_of(alloca->getUses(), [&](mlir::OpOperand& use) {
    const std::optional<Element> element = accessed_element(use);
    if (element && type.hasStaticShape()) return may_leave(*element, type, ranges);
    return is_large && (!keeps_in_bounds(use) || parameter_for(use) ||
                        llvm::any_of(use.getOwner()->getResults(), is_memref));
  });
}

void move_to_heap_when_checking(memref::AllocaOp alloca) {
  const auto uses = llvm::to_vector(llvm::make_pointer_range(alloca->getUses()));
  Code code(alloca);
  code.setInsertionPointAfter(alloca);
  const auto freed_by_hand = [&](Operation* operation) {
    operation->setAttr(mlir::bufferization::BufferizationDialect::kManualDeallocation,
                       code.getUnitAttr());
  };
  const mlir::Value is_checking = write_is_checking(code);
  auto choice = mlir::scf::IfOp::create(code, alloca.getType(), is_checking, true);
  code.setInsertionPointToStart(choice.thenBlock());
  auto guarded = memref::AllocOp::create(code, alloca.getType(), alloca.getDynamicSizes(),
                                         alloca.getSymbolOperands(), alloca.getAlignmentAttr());
  freed_by_hand(guarded);
  mlir::scf::YieldOp::create(code, guarded.getResult());
  code.setInsertionPointToStart(choice.elseBlock());
  mlir::scf::YieldOp::create(code, alloca.getResult());
  for (mlir::OpOperand* use : uses) use->set(choice.getResult(0));

  // Where the end of its life is not plain, the next launch takes it back.
  Operation* end = &alloca->getBlock()->back();
  if (!mlir::isa<mlir::func::FuncOp, memref::AllocaScopeOp, mlir::LoopLikeOpInterface>(
          alloca->getParentOp()) ||
      end->getNumSuccessors() > 0 || llvm::any_of(end->getOperands(), is_memref)) {
    return;
  }
  code.setInsertionPoint(end);
  code.branch(
      is_checking, [&] { freed_by_hand(memref::DeallocOp::create(code, choice.getResult(0))); },
      [] {});
}

}  // namespace

Guard guard_for(mlir::ModuleOp module) {
  // Nothing is known of what a pipeline has already lowered.
  if (contains(module, "llvm.func")) return Guard::aligned;
  bool may_overrun = false;
  bool is_aligned = false;
  module.walk([&](Operation* operation) {
    if (is_on_device(operation)) return;
    for (mlir::OpOperand& use : operation->getOpOperands()) {
      if (!is_memref(use.get())) continue;
      may_overrun = may_overrun || !keeps_in_bounds(use);
      is_aligned = is_aligned || relies_on_alignment(use);
    }
  });
  if (!may_overrun) return Guard::none;
  return is_aligned ? Guard::aligned : Guard::exact;
}

void guard_allocas(mlir::ModuleOp module) {
  auto allocas = collect<memref::AllocaOp>(module);
  llvm::erase_if(allocas, is_on_device);
  if (allocas.empty()) return;
  {
    mlir::DataFlowSolver ranges;
    mlir::dataflow::loadBaselineAnalyses(ranges);
    ranges.load<mlir::dataflow::IntegerRangeAnalysis>();
    if (mlir::failed(ranges.initializeAndRun(module))) return;
    llvm::erase_if(allocas, [&](memref::AllocaOp alloca) { return !needs_guard(alloca, ranges); });
  }
  for (const memref::AllocaOp alloca : allocas) move_to_heap_when_checking(alloca);
}

void leave_alignment_to_runtime(mlir::ModuleOp module, Guard guard) {
  module.walk([&](Operation* operation) {
    if (is_on_device(operation)) return;
    if (auto allocation = mlir::dyn_cast<memref::AllocOp>(operation)) {
      if (guard == Guard::exact || allocation.getAlignment().value_or(0) <= cache_line) {
        allocation.setAlignment(std::nullopt);
      }
    } else if (mlir::isa<memref::AssumeAlignmentOp>(operation) && guard == Guard::exact) {
      operation->replaceAllUsesWith(operation->getOperands());
      operation->erase();
    }
  });
}

}  // namespace wattlab::jit
