// Loops that are written by hand have no structure to tile. Each turn of a parallel one becomes a
// thread.

#include <mlir/Dialect/Affine/Analysis/AffineAnalysis.h>
#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/Affine/Utils.h>
#include <mlir/IR/Matchers.h>
#include <mlir/Transforms/RegionUtils.h>

#include "core/jit/mlir/gpu/gpu.h"
#include "core/jit/mlir/gpu/space.h"
#include "core/jit/mlir/gpu/thread.h"
#include "core/jit/mlir/memory/accesses.h"

namespace wattlab::jit {
namespace {

namespace affine = mlir::affine;
namespace gpu = mlir::gpu;
namespace memref = mlir::memref;
namespace scf = mlir::scf;
using grids::usual_block;
using mlir::Value;

/// Upstream's analysis takes any two memrefs to be apart, even views of one buffer.
bool writes_through_an_alias(affine::AffineForOp loop) {
  const auto reads = collect<affine::AffineReadOpInterface>(loop);
  const auto writes = collect<affine::AffineWriteOpInterface>(loop);
  return llvm::any_of(writes, [&](affine::AffineWriteOpInterface write) {
    const auto is_alias = [&](auto other) {
      return other.getMemRef() != write.getMemRef() &&
             may_overlap(other.getMemRef(), write.getMemRef());
    };
    return llvm::any_of(reads, is_alias) || llvm::any_of(writes, is_alias);
  });
}

bool is_number(mlir::Type type) {
  return type.isSignlessIntOrIndexOrFloat() && grids::bytes_of(type) <= 8;
}

bool can_be_passed(Value value) {
  auto buffer = mlir::dyn_cast<mlir::MemRefType>(value.getType());
  if (!buffer) return is_number(value.getType()) || mlir::matchPattern(value, mlir::m_Constant());
  return is_number(buffer.getElementType()) && buffer.isStrided() && !buffer.getMemorySpace();
}

bool can_run_on_gpu(mlir::Region& region) {
  constexpr std::array<llvm::StringRef, 8> dialects{"affine", "arith", "index", "math",
                                                    "memref", "scf",   "ub",    "vector"};
  constexpr std::array<llvm::StringRef, 8> of_the_host{
      "memref.alloc",      "memref.alloca",  "memref.copy",    "memref.dealloc",
      "memref.get_global", "memref.realloc", "memref.reshape", "vector.print"};
  const auto check = [&](mlir::Operation* operation) {
    const mlir::OperationName name = operation->getName();
    const bool fits = name.getStringRef() == "cf.assert" ||
                      mlir::isa<mlir::func::ReturnOp>(operation) ||
                      (llvm::is_contained(dialects, name.getDialectNamespace()) &&
                       !llvm::is_contained(of_the_host, name.getStringRef()));
    return fits ? mlir::WalkResult::advance() : mlir::WalkResult::interrupt();
  };
  llvm::SetVector<Value> captured;
  mlir::getUsedValuesDefinedAbove(region, captured);
  return !region.walk(check).wasInterrupted() && llvm::all_of(captured, can_be_passed);
}

gpu::LaunchOp start_launch(Code& code, llvm::StringRef method, Index blocks, std::int64_t threads) {
  const Index one = code.index(1);
  auto launch = gpu::LaunchOp::create(code, blocks, one, one, code.index(threads), one, one);
  launch->setLoc(code.getFusedLoc({code.getLoc()}, code.getStringAttr(method)));
  code.setInsertionPointToStart(&launch.getBody().front());
  code.setInsertionPoint(gpu::TerminatorOp::create(code));
  return launch;
}

void move_all_but_terminator(mlir::Block& block, Code& code) {
  code.getBlock()->getOperations().splice(code.getInsertionPoint(), block.getOperations(),
                                          block.begin(), block.getTerminator()->getIterator());
}

void write_threads(scf::ParallelOp parallel) {
  Code code(parallel);
  Loops loops;
  for (const auto [first, end, step] :
       llvm::zip(parallel.getLowerBound(), parallel.getUpperBound(), parallel.getStep())) {
    const Index length = (Index(code, end) - Index(code, first)).at_least(0);
    loops.push_back({.extent = length.ceil_div(Index(code, step))});
  }
  const Index count = turns_of(code, loops);
  // A launch for a few threads, again and again, would cost far more than the work.
  if (parallel->getParentOfType<mlir::LoopLikeOpInterface>() &&
      count.known().value_or(usual_block) < grids::warp_size) {
    return;
  }
  auto launch = start_launch(code, "loop, a thread for each turn",
                             count.ceil_div(usual_block).at_least(1), usual_block);
  const Index number =
      Index(code, launch.getBlockIds().x) * usual_block + Index(code, launch.getThreadIds().x);
  grids::when(code, number + 1 <= count, [&] {
    const auto turns = grids::unravel(code, loops, number);
    for (auto [counter, first, step, turn] : llvm::zip(
             parallel.getInductionVars(), parallel.getLowerBound(), parallel.getStep(), turns)) {
      counter.replaceAllUsesWith(Index(code, first) + turn * Index(code, step));
    }
    move_all_but_terminator(*parallel.getBody(), code);
  });
  parallel.erase();
}

/// The results come back through memory.
void write_one_thread(mlir::func::FuncOp function) {
  mlir::Block& body = function.front();
  mlir::Operation* exit = body.getTerminator();
  mlir::Block work;
  work.getOperations().splice(work.end(), body.getOperations(), body.begin(), exit->getIterator());
  Code code(exit);
  code.setLoc(function.getLoc());
  const Values results = llvm::map_to_vector(exit->getOperandTypes(), [&](mlir::Type type) {
    return Value(memref::AllocOp::create(code, mlir::MemRefType::get({}, type)));
  });
  start_launch(code, "the whole function, on one thread", code.index(1), 1);
  code.getBlock()->getOperations().splice(code.getInsertionPoint(), work.getOperations());
  for (const auto [value, memory] : llvm::zip(exit->getOperands(), results)) {
    memref::StoreOp::create(code, value, memory);
  }
  code.setInsertionPoint(exit);
  for (auto [operand, memory] : llvm::zip(exit->getOpOperands(), results)) {
    operand.set(memref::LoadOp::create(code, memory));
  }
  mlir::emitWarning(function.getLoc())
      << "nothing here is parallel, so one thread of the GPU does all of it; use linalg, "
         "scf.parallel or scf.forall";
}

bool is_serial_work(mlir::func::FuncOp function) {
  return function.isPublic() && function.getBody().hasOneBlock() &&
         !llvm::all_of(function.front().without_terminator(),
                       [](mlir::Operation& inner) { return mlir::isMemoryEffectFree(&inner); }) &&
         llvm::all_of(function.getArguments(), can_be_passed) &&
         llvm::all_of(function.getResultTypes(), is_number) && can_run_on_gpu(function.getBody());
}

}  // namespace

void find_parallel_loops(Passes& passes) {
  if (!passes.has("affine.for")) return;
  passes.apply("wattlab-find-parallel-loops", [](mlir::ModuleOp module) {
    const auto independent =
        llvm::filter_to_vector(collect<affine::AffineForOp>(module), [](affine::AffineForOp loop) {
          return affine::isLoopParallel(loop) && !writes_through_an_alias(loop);
        });
    for (const affine::AffineForOp loop : independent) (void)affine::affineParallelize(loop);
  });
}

void loops_to_grids(Passes& passes) {
  passes.module().getContext()->getOrLoadDialect<gpu::GPUDialect>();
  passes.run_for("affine.parallel", "lower-affine");
  passes.run_for("scf.forall", "scf-forall-to-parallel");
  if (passes.has("scf.parallel")) {
    // This joins nested loops.
    passes.run("canonicalize");
    passes.apply("wattlab-loops-to-grids", [](mlir::ModuleOp module) {
      for (auto parallel : collect<scf::ParallelOp>(module)) {
        if (parallel.getNumReductions() == 0 && !is_on_device(parallel) &&
            can_run_on_gpu(parallel.getRegion())) {
          write_threads(parallel);
        }
      }
    });
  }
  if (passes.has("gpu.")) return;
  passes.apply("wattlab-functions-to-grids", [](mlir::ModuleOp module) {
    for (auto function : module.getOps<mlir::func::FuncOp>()) {
      if (is_serial_work(function)) write_one_thread(function);
    }
  });
}

}  // namespace wattlab::jit
