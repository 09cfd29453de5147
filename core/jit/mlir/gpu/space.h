#pragma once

#include "core/jit/mlir/gpu/fusion.h"
#include "core/jit/mlir/tune/nest.h"

namespace wattlab::jit::grids {

/// What must hold of dynamic sizes and strides for one version of a kernel.
class Assumptions {
 public:
  /// True unless `factor` is known not to divide `number`. If that is open, it is now assumed.
  bool divides(std::int64_t factor, Index number);
  /// An `i1`, or null if nothing is assumed.
  mlir::Value condition(Code& code) const;

 private:
  llvm::SmallVector<std::pair<std::int64_t, Index>> multiples_;
};

using Numbers = llvm::SmallVector<unsigned>;

/// The loops of a kernel, with a stride for each stream. They are worked out on the host.
class Space {
 public:
  Space(Code& code, const Fusion& fusion);

  /// Joins the loops that are contiguous in each of `streams`.
  Loops joined(llvm::ArrayRef<Loop> loops, llvm::ArrayRef<unsigned> streams) const;
  /// How many elements along the last of `loops` each of `streams` can move as one aligned vector.
  /// Without `assumed`, only what is known counts.
  int vector_width(llvm::ArrayRef<unsigned> streams, llvm::ArrayRef<Loop> loops, int most,
                   Assumptions* assumed = nullptr) const;
  Numbers streams_where(llvm::function_ref<bool(const Stream&)> holds) const;

  Loops rows;
  Loops columns;
  Point origin;

 private:
  void sort_by(Loops& loops, llvm::ArrayRef<mlir::AffineExpr> indices) const;
  bool continues(const Loop& outer, const Loop& inner, unsigned stream) const;

  const Fusion& fusion_;
};

/// The turn of each of `loops` when they are counted through together, the last fastest.
llvm::SmallVector<Index> unravel(Code& code, llvm::ArrayRef<Loop> loops, Index turn);
Point advance(Code& code, Point point, llvm::ArrayRef<Loop> loops, Index turn);

std::int64_t bytes_of(mlir::Type element);

}  // namespace wattlab::jit::grids
