#include "core/jit/mlir/threads.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/OpenMP/OpenMPDialect.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

#include "core/jit/mlir/tune/code.h"

namespace wattlab::jit {
namespace {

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

Value write_is_large(scf::ParallelOp loop) {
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
  return code.index(least) <= turns;
}

}  // namespace

void share_among_threads(Passes& passes, int threads) {
  if (!passes.has("scf.parallel")) return;
  const auto users_own = collect<mlir::omp::ParallelOp>(passes.module());
  const auto conditions =
      llvm::map_to_vector(collect<scf::ParallelOp>(passes.module()), write_is_large);
  passes.run(fmt::format("convert-scf-to-openmp{{num-threads={}}}", threads));
  passes.apply("wattlab-spare-threads", [&](mlir::ModuleOp module) {
    auto regions = collect<mlir::omp::ParallelOp>(module);
    llvm::erase_if(regions, [&](auto region) { return llvm::is_contained(users_own, region); });
    // Each loop has become one region, in the same order.
    for (auto [region, is_large] : llvm::zip(regions, conditions)) {
      region.getIfExprMutable().assign(is_large);
    }
  });
}

}  // namespace wattlab::jit
