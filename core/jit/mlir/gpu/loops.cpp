// Kernels with a thread for each turn of a parallel loop: of loops that are written by hand, which
// have no structure to tile, and of linalg operations that are not tuned.

#include <mlir/IR/Matchers.h>
#include <mlir/Transforms/RegionUtils.h>

#include "core/jit/mlir/gpu/gpu.h"
#include "core/jit/mlir/gpu/independence.h"
#include "core/jit/mlir/gpu/space.h"
#include "core/jit/mlir/gpu/thread.h"
#include "core/jit/mlir/memory/accesses.h"
#include "core/jit/mlir/memory/poison.h"

namespace wattlab::jit {
namespace {

namespace gpu = mlir::gpu;
namespace memref = mlir::memref;
namespace scf = mlir::scf;
using grids::start_launch;
using grids::usual_block;
using mlir::Value;

/// Of one kernel, from the host's loops around it. The first call copies its data each time.
constexpr double most_launches = 1024;

bool is_number(mlir::Type type) {
  return type.isSignlessIntOrIndexOrFloat() && grids::bytes_of(type) <= 8;
}

bool can_be_passed(Value value) {
  auto buffer = mlir::dyn_cast<mlir::MemRefType>(value.getType());
  if (!buffer) return is_number(value.getType()) || mlir::matchPattern(value, mlir::m_Constant());
  return is_number(buffer.getElementType()) && buffer.isStrided() && !buffer.getMemorySpace();
}

bool can_run_on_gpu(mlir::Region& region) {
  constexpr std::array<llvm::StringRef, 7> dialects{"arith", "index", "math",  "memref",
                                                    "scf",   "ub",    "vector"};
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

void move_all_but_terminator(mlir::Block& block, Code& code) {
  code.getBlock()->getOperations().splice(code.getInsertionPoint(), block.getOperations(),
                                          block.begin(), block.getTerminator()->getIterator());
}

void find_parallel_loops(mlir::ModuleOp module) {
  const auto independent = llvm::filter_to_vector(collect<scf::ForOp>(module), [](scf::ForOp loop) {
    return !is_on_device(loop) && !is_poisoning(loop) && grids::has_independent_turns(loop);
  });
  for (scf::ForOp loop : independent) {
    Code code(loop);
    auto parallel =
        scf::ParallelOp::create(code, loop.getLowerBound(), loop.getUpperBound(), loop.getStep());
    loop.getInductionVar().replaceAllUsesWith(parallel.getInductionVars().front());
    code.setInsertionPointToStart(parallel.getBody());
    move_all_but_terminator(*loop.getBody(), code);
    loop.erase();
  }
}

/// False where launches would cost far more than their work.
bool is_worth_launching(scf::ParallelOp parallel, Index threads) {
  double launches = 1;
  for (auto loop = parallel->getParentOfType<scf::ForOp>(); loop;
       loop = loop->getParentOfType<scf::ForOp>()) {
    const auto number = [](Value bound, std::int64_t unknown) {
      return static_cast<double>(mlir::getConstantIntValue(bound).value_or(unknown));
    };
    launches *= std::max((number(loop.getUpperBound(), 0) - number(loop.getLowerBound(), 0)) /
                             number(loop.getStep(), INT64_MAX),
                         2.0);
  }
  const auto count = static_cast<double>(threads.known().value_or(usual_block));
  return launches == 1 || (count >= grids::warp_size && launches <= std::max(most_launches, count));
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
  if (!is_worth_launching(parallel, count)) return;
  auto launch = start_launch(code, "loop, a thread for each iteration", count.ceil_div(usual_block),
                             usual_block);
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

void write_untuned(mlir::linalg::LinalgOp operation) {
  Code code(operation);
  Nest outside(code, operation);
  outside.simplify();
  const Index blocks = turns_of(code, outside.parallel_loops()).ceil_div(usual_block);
  auto launch = start_launch(code, "untuned, a thread for each result", blocks, usual_block);

  // The views are made again inside, so that the kernel's parameters are the operands themselves.
  Nest nest(code, operation);
  nest.simplify();
  const Index number =
      Index(code, launch.getBlockIds().x) * usual_block + Index(code, launch.getThreadIds().x);
  grids::when(code, number + 1 <= turns_of(code, nest.parallel_loops()),
              [&] { nest.write_element(nest.origin.advanced(nest.parallel_loops(), number)); });
  operation.erase();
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

void linalg_to_grids(Passes& passes) {
  if (!passes.has("linalg.")) return;
  passes.module().getContext()->getOrLoadDialect<gpu::GPUDialect>();
  passes.apply("wattlab-linalg-to-grids", [](mlir::ModuleOp module) {
    copies_to_linalg(module);
    for (const auto operation : collect<mlir::linalg::LinalgOp>(module)) {
      if (!is_on_device(operation) && is_regular(operation)) write_untuned(operation);
    }
  });
  passes.run("canonicalize");
}

void loops_to_grids(Passes& passes) {
  passes.module().getContext()->getOrLoadDialect<gpu::GPUDialect>();
  // What is left has an unusual body or output, such as a gather with the sanitizer's checks.
  passes.run_for("linalg.", "convert-linalg-to-loops");
  passes.run_for("affine.", "lower-affine");
  if (passes.has("scf.for")) {
    passes.run("cse");
    passes.apply("wattlab-find-parallel-loops", find_parallel_loops);
  }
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
