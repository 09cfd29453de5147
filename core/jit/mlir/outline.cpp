#include "core/jit/mlir/outline.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/IR/IRMapping.h>

namespace wattlab::jit {
namespace {

namespace func = mlir::func;
using mlir::Operation;
using mlir::Value;
using Run = llvm::SmallVector<Operation*>;

constexpr std::ptrdiff_t most_loops_in_a_block = 32;
constexpr int loops_in_a_part = 8;

bool holds_a_loop(Operation& operation) {
  return operation
      .walk<mlir::WalkOrder::PreOrder>(
          [](mlir::LoopLikeOpInterface) { return mlir::WalkResult::interrupt(); })
      .wasInterrupted();
}

/// Memory on the stack would not outlive the part that made it.
bool must_stay(Operation& operation) {
  return operation.hasTrait<mlir::OpTrait::IsTerminator>() ||
         (operation.getNumResults() > 0 &&
          (contains(&operation, "memref.alloca") || contains(&operation, "llvm.alloca") ||
           llvm::any_of(operation.getResultTypes(), llvm::IsaPred<mlir::UnrankedMemRefType>)));
}

llvm::SmallVector<Run> runs_of(mlir::Block& block) {
  llvm::SmallVector<Run> runs;
  Run run;
  int loops = 0;
  for (Operation& operation : block) {
    if (operation.hasTrait<mlir::OpTrait::ConstantLike>()) continue;
    const bool stays = must_stay(operation);
    if (!stays) {
      run.push_back(&operation);
      loops += holds_a_loop(operation) ? 1 : 0;
    }
    if (!stays && loops < loops_in_a_part) continue;
    if (std::exchange(loops, 0) > 0) runs.push_back(run);
    run.clear();
  }
  return runs;
}

void outline(const Run& run, mlir::SymbolTable& symbols) {
  Operation* last = run.back();
  mlir::ImplicitLocOpBuilder caller(run.front()->getLoc(), last->getNextNode());
  auto part = func::FuncOp::create(caller.getLoc(), "wattlab_part", caller.getFunctionType({}, {}));
  part.setPrivate();
  part->setAttr("passthrough", caller.getStrArrayAttr({"noinline"}));
  symbols.insert(part);
  mlir::Block* body = part.addEntryBlock();
  for (Operation* operation : run) operation->moveBefore(body, body->end());

  llvm::SmallVector<Value> arguments;
  mlir::IRMapping inside;
  auto start = mlir::OpBuilder::atBlockBegin(body);
  for (Operation* operation : collect<Operation*>(part)) {
    for (mlir::OpOperand& use : operation->getOpOperands()) {
      Value value = use.get();
      if (part.getBody().isAncestor(value.getParentRegion())) continue;
      if (!inside.contains(value)) {
        if (Operation* maker = value.getDefiningOp();
            maker && maker->hasTrait<mlir::OpTrait::ConstantLike>()) {
          start.clone(*maker, inside);
        } else {
          arguments.push_back(value);
          inside.map(value, body->addArgument(value.getType(), value.getLoc()));
        }
      }
      use.set(inside.lookup(value));
    }
  }

  const auto is_outside = [&](mlir::OpOperand& use) { return !part->isAncestor(use.getOwner()); };
  llvm::SmallVector<Value> results;
  for (Operation* operation : run) {
    llvm::copy_if(operation->getResults(), std::back_inserter(results),
                  [&](Value result) { return llvm::any_of(result.getUses(), is_outside); });
  }
  part.setType(
      caller.getFunctionType(body->getArgumentTypes(), mlir::ValueRange(results).getTypes()));
  auto call = func::CallOp::create(caller, part, arguments);
  for (auto [own, returned] : llvm::zip(results, call.getResults())) {
    own.replaceUsesWithIf(returned, is_outside);
  }
  auto end = mlir::OpBuilder::atBlockEnd(body);
  func::ReturnOp::create(end, last->getLoc(), results);
}

}  // namespace

void split_long_functions(Passes& passes) {
  // A coroutine cannot be left from inside a call, nor a region of the user's own OpenMP.
  if (passes.has("llvm.intr.coro") || passes.has("omp.")) return;
  llvm::SmallVector<mlir::Block*> long_blocks;
  for (auto function : passes.module().getOps<func::FuncOp>()) {
    function.walk([&](mlir::Block* block) {
      if (llvm::count_if(*block, holds_a_loop) > most_loops_in_a_block)
        long_blocks.push_back(block);
    });
  }
  if (long_blocks.empty()) return;
  passes.apply("wattlab-split-long-functions", [&](mlir::ModuleOp module) {
    mlir::SymbolTable symbols(module);
    for (mlir::Block* block : long_blocks) {
      for (const Run& run : runs_of(*block)) outline(run, symbols);
    }
  });
}

}  // namespace wattlab::jit
