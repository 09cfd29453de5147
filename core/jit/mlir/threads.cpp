#include "core/jit/mlir/threads.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/OpenMP/OpenMPDialect.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

#include "core/jit/mlir/tune/code.h"

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::Value;

/// Enough for a thread, if the loop's bounds are not known.
double turns_of(mlir::LoopLikeOpInterface loop) {
  const auto starts = loop.getLoopLowerBounds();
  const auto ends = loop.getLoopUpperBounds();
  const auto steps = loop.getLoopSteps();
  if (!starts || !ends || !steps) return least_work_for_a_thread;
  double turns = 1;
  for (const auto [start, end, step] : llvm::zip(*starts, *ends, *steps)) {
    const auto known = mlir::getConstantIntValues({start, end, step});
    if (!known || (*known)[2] <= 0) return least_work_for_a_thread;
    turns *=
        std::max(0.0, std::ceil((double((*known)[1]) - double((*known)[0])) / double((*known)[2])));
  }
  return turns;
}

/// The operations of one run through the regions of `owner`, but no more than a thread needs.
double work_in(mlir::Operation* owner) {
  double work = 0;
  for (mlir::Region& region : owner->getRegions()) {
    if (region.getBlocks().size() > 1) return least_work_for_a_thread;
    for (mlir::Operation& inner : region.getOps()) {
      if (mlir::isa<mlir::CallOpInterface, mlir::memref::CopyOp>(inner))
        return least_work_for_a_thread;
      auto loop = mlir::dyn_cast<mlir::LoopLikeOpInterface>(inner);
      auto lanes = inner.getNumOperands() > 0
                       ? mlir::dyn_cast<mlir::VectorType>(inner.getOperand(0).getType())
                       : nullptr;
      const double own = inner.getName().getDialectNamespace() == "math" ? 10 : 1;
      work += own * (lanes ? double(lanes.getNumElements()) : 1) +
              work_in(&inner) * (loop ? turns_of(loop) : 1);
    }
  }
  return std::min(work, least_work_for_a_thread);
}

/// An `i32`: all of `threads`, or 1 if the loop has little to do.
Value write_thread_count(scf::ParallelOp loop, int threads) {
  Code code(loop);
  const auto least =
      static_cast<std::int64_t>(2 * least_work_for_a_thread / std::max(work_in(loop), 10.0));
  Index turns = code.index(1);
  for (const auto [start, end, step] :
       llvm::zip(loop.getLowerBound(), loop.getUpperBound(), loop.getStep())) {
    const Index extent = (Index(code, end) - Index(code, start)).at_least(0);
    // Cut short, so that the product fits a 32-bit index.
    turns = (turns * extent.ceil_div(Index(code, step)).at_most(least)).at_most(least);
  }
  const Value is_large =
      code.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::sle, code.index(least), turns);
  const auto number = [&](int value) -> Value {
    return arith::ConstantOp::create(code, code.getI32IntegerAttr(value));
  };
  return code.createOrFold<arith::SelectOp>(is_large, number(threads), number(1));
}

}  // namespace

void share_among_threads(Passes& passes, int threads) {
  if (!passes.has("scf.parallel")) return;
  const auto users_own = collect<mlir::omp::ParallelOp>(passes.module());
  const auto counts =
      llvm::map_to_vector(collect<scf::ParallelOp>(passes.module()),
                          [&](scf::ParallelOp loop) { return write_thread_count(loop, threads); });
  if (llvm::all_of(counts, [](Value count) { return mlir::isConstantIntValue(count, 1); })) return;
  passes.run("convert-scf-to-openmp");
  passes.apply("wattlab-spare-threads", [&](mlir::ModuleOp module) {
    auto regions = collect<mlir::omp::ParallelOp>(module);
    llvm::erase_if(regions, [&](auto region) { return llvm::is_contained(users_own, region); });
    // Each loop has become one region, in the same order.
    // An `if` clause would call a function that older versions of libomp lack.
    for (auto [region, count] : llvm::zip(regions, counts)) {
      region.getNumThreadsMutable().assign(count);
    }
  });
}

}  // namespace wattlab::jit
