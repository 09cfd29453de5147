#include "core/jit/mlir/memory/data_flow.h"

#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "core/jit/mlir/ir.h"
#include "core/jit/mlir/memory/accesses.h"

namespace wattlab::jit {
namespace {

namespace gpu = mlir::gpu;
namespace memref = mlir::memref;
namespace scf = mlir::scf;
using mlir::Operation;
using mlir::Value;
using mlir::linalg::LinalgOp;

/// Those whose regions pass values on by position, to their results and their next turn.
bool yields_by_position(Operation* operation) {
  return mlir::isa<scf::ForOp, scf::IfOp, scf::IndexSwitchOp, scf::ExecuteRegionOp,
                   mlir::affine::AffineForOp, mlir::affine::AffineIfOp,
                   mlir::affine::AffineParallelOp, memref::AllocaScopeOp, mlir::vector::MaskOp>(
      operation);
}

bool is_understood(Operation* operation) {
  const llvm::StringRef dialect = operation->getName().getDialectNamespace();
  if (mlir::isa<memref::ExtractAlignedPointerAsIndexOp, mlir::vector::PrintOp>(operation)) {
    return false;
  }
  return dialect == "memref" || dialect == "affine" || dialect == "vector" || dialect == "arith" ||
         mlir::isa<gpu::AllocOp, gpu::DeallocOp, gpu::MemcpyOp, gpu::MemsetOp, gpu::HostRegisterOp,
                   gpu::HostUnregisterOp, gpu::ShuffleOp, gpu::SubgroupReduceOp>(operation) ||
         (mlir::isMemoryEffectFree(operation) &&
          llvm::none_of(operation->getOperands(), is_memref) &&
          llvm::none_of(operation->getResults(), is_memref));
}

}  // namespace

DataFlow::DataFlow(mlir::ModuleOp module) {
  module.walk([&](Operation* operation) { add(operation); });
  for (std::size_t i = 0; i < controlling_.size(); ++i) {
    controlling_.insert_range(predecessors_.lookup(controlling_[i]));
  }
}

llvm::ArrayRef<Value> DataFlow::successors(Value value) const {
  const auto found = successors_.find(value);
  return found == successors_.end() ? llvm::ArrayRef<Value>() : found->second;
}

void DataFlow::add(Operation* operation) {
  if (auto global = mlir::dyn_cast<memref::GetGlobalOp>(operation)) {
    pass(global, globals_.try_emplace(global.getNameAttr(), global).first->second);
  } else if (auto address = mlir::dyn_cast<mlir::func::ConstantOp>(operation)) {
    // Its callers are not known.
    auto function = mlir::SymbolTable::lookupNearestSymbolFrom<mlir::func::FuncOp>(
        address, address.getValueAttr());
    for (mlir::Block& block : function.getBody()) {
      control(block.getArguments());
      control(block.back().getOperands());
    }
  } else if (operation->hasTrait<mlir::OpTrait::IsTerminator>()) {
    add_terminator(operation);
  } else if (mlir::isa<mlir::func::CallOp, gpu::LaunchFuncOp>(operation)) {
    add_call(operation);
  } else if (operation->getNumRegions() > 0) {
    add_structure(operation);
  } else if (is_understood(operation)) {
    add_access(operation);
  } else {
    control(operation->getOperands());
    for (const Value result : llvm::make_filter_range(operation->getResults(), is_memref)) {
      control(result);
    }
  }
}

void DataFlow::add_terminator(Operation* operation) {
  Operation* parent = operation->getParentOp();
  const mlir::ValueRange operands = operation->getOperands();
  if (auto branch = mlir::dyn_cast<mlir::BranchOpInterface>(operation)) {
    for (mlir::OpOperand& use : operation->getOpOperands()) {
      const auto argument = branch.getSuccessorBlockArgument(use.getOperandNumber());
      argument ? pass(use.get(), *argument) : control(use.get());
    }
  } else if (auto structured = mlir::dyn_cast<LinalgOp>(parent)) {
    pass_each(operands, structured.getDpsInits());
  } else if (auto loop = mlir::dyn_cast<scf::WhileOp>(parent)) {
    if (mlir::isa<scf::ConditionOp>(operation)) {
      control(operands.front());
      pass_each(operands.drop_front(), loop.getAfterArguments());
      pass_each(operands.drop_front(), loop.getResults());
    } else {
      pass_each(operands, loop.getBeforeArguments());
    }
  } else if (mlir::isa<scf::ReduceOp>(operation)) {
    for (auto [operand, total, region] :
         llvm::zip(operands, parent->getResults(), operation->getRegions())) {
      pass(operand, total);
      for (const Value argument : region.getArguments()) pass(total, argument);
      pass(region.front().back().getOperand(0), total);
    }
  } else if (yields_by_position(parent)) {
    pass_each(operands, parent->getResults());
    if (auto carrier = mlir::dyn_cast<mlir::LoopLikeOpInterface>(parent)) {
      pass_each(operands, carrier.getRegionIterArgs());
    }
  } else if (!mlir::isa<mlir::func::ReturnOp, gpu::ReturnOp, scf::ReduceReturnOp>(operation)) {
    control(operands);
  }
}

void DataFlow::add_call(Operation* operation) {
  for (mlir::OpOperand& use : operation->getOpOperands()) {
    const Value parameter = parameter_for(use);
    parameter ? pass(use.get(), parameter) : control(use.get());
  }
  auto call = mlir::dyn_cast<mlir::func::CallOp>(operation);
  if (!call) return;
  auto callee =
      mlir::SymbolTable::lookupNearestSymbolFrom<mlir::func::FuncOp>(call, call.getCalleeAttr());
  if (!callee || callee.isExternal()) {
    control(call.getResults());
    return;
  }
  for (auto exit : callee.getOps<mlir::func::ReturnOp>()) {
    pass_each(exit.getOperands(), call.getResults());
  }
}

void DataFlow::add_structure(Operation* operation) {
  if (auto structured = mlir::dyn_cast<LinalgOp>(operation)) {
    for (mlir::OpOperand* use : structured.getOpOperandsMatchingBBargs()) {
      pass(use->get(), structured.getMatchingBlockArgument(use));
    }
    return;
  }
  auto loop = mlir::dyn_cast<mlir::LoopLikeOpInterface>(operation);
  const llvm::MutableArrayRef<mlir::OpOperand> inits =
      loop ? loop.getInitsMutable() : llvm::MutableArrayRef<mlir::OpOperand>();
  for (mlir::OpOperand& use : operation->getOpOperands()) {
    if (llvm::none_of(inits, [&](mlir::OpOperand& init) { return &init == &use; })) {
      control(use.get());
    }
  }
  if (!loop) return;
  if (auto parallel = mlir::dyn_cast<scf::ParallelOp>(operation)) {
    pass_each(parallel.getInitVals(), parallel.getResults());
    return;
  }
  pass_each(loop.getInits(), loop.getRegionIterArgs());
  if (!mlir::isa<scf::WhileOp>(operation)) pass_each(loop.getInits(), operation->getResults());
}

void DataFlow::add_access(Operation* operation) {
  if (mlir::isa<memref::DimOp, memref::RankOp>(operation)) {
    control(operation->getOperands().drop_front());
    return;
  }
  const bool makes_memref = llvm::any_of(operation->getResults(), is_memref);
  const bool picks_lane = mlir::isa<mlir::vector::ExtractOp, mlir::vector::InsertOp>(operation);
  llvm::SmallVector<Value> written;
  llvm::copy_if(operation->getOperands(), std::back_inserter(written), [&](Value operand) {
    return is_memref(operand) && mlir::hasEffect<mlir::MemoryEffects::Write>(operation, operand);
  });
  // Indices and masks follow their memref; a value that is stored may too, as in a scatter.
  bool follows_memref = false;
  for (const Value operand : operation->getOperands()) {
    const mlir::Type element = mlir::getElementTypeOrSelf(operand);
    if (is_memref(operand)) {
      follows_memref = true;
      if (mlir::isa<memref::ReshapeOp>(operation) && operand != operation->getOperand(0)) {
        control(operand);
      }
    } else if (makes_memref || (follows_memref && !element.isFloat()) ||
               (picks_lane && element.isIndex())) {
      control(operand);
    }
    // The sizes and strides of a memref do not come from its contents.
    for (const Value result : operation->getResults()) {
      if (!makes_memref || is_memref(result)) pass(operand, result);
    }
    for (const Value buffer : written) {
      const bool holds_memrefs =
          mlir::isa<mlir::BaseMemRefType>(mlir::getElementTypeOrSelf(buffer));
      holds_memrefs ? pass(operand, buffer) : reach(operand, buffer);
    }
  }
}

void DataFlow::pass(Value from, Value to) {
  reach(from, to);
  if (is_memref(from) && is_memref(to)) reach(to, from);  // NOLINT(*-suspicious-call-argument)
}

void DataFlow::pass_each(mlir::ValueRange from, mlir::ValueRange to) {
  for (const auto [source, target] : llvm::zip(from, to)) pass(source, target);
}

void DataFlow::reach(Value from, Value to) {
  successors_[from].push_back(to);
  predecessors_[to].push_back(from);
}

void DataFlow::control(mlir::ValueRange values) { controlling_.insert_range(values); }

Dependences find_dependences(mlir::ModuleOp module, const std::string& entry) {
  auto function = module.lookupSymbol<mlir::func::FuncOp>(entry);
  if (!function) return {};
  const DataFlow flow(module);
  FirstContents contents;
  const auto is_read = [&](Value value) {
    if (!is_memref(value)) return !value.use_empty();
    return llvm::any_of(contents.reads_of(value), [&](mlir::OpOperand* use) {
      return !mlir::isa<mlir::func::ReturnOp>(use->getOwner()) ||
             use->getOwner()->getParentOp() != function;
    });
  };
  const auto dependence_on = [&](Value value) {
    if (!is_read(value)) return Dependence::none;
    return flow.may_control(value) ? Dependence::control : Dependence::values;
  };
  Dependences found;
  for (const Value argument : function.getArguments()) {
    found.parameters.push_back(dependence_on(argument));
  }
  for (auto global : collect<memref::GlobalOp>(module)) {
    found.variables[global.getName().str()] = Dependence::none;
  }
  for (auto global : collect<memref::GetGlobalOp>(module)) {
    Dependence& so_far = found.variables[global.getName().str()];
    so_far = std::max(so_far, dependence_on(global));
  }
  return found;
}

}  // namespace wattlab::jit
