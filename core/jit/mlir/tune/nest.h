#pragma once

#include <llvm/ADT/MapVector.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>

#include "core/jit/mlir/tune/code.h"

namespace wattlab::jit {

/// True for an operation on strided memrefs whose indices are linear in its loops, whose body
/// writes no memory, and whose parallel loops each write elements of their own.
bool is_regular(mlir::linalg::LinalgOp operation);

/// Makes each `memref.copy` a `linalg.copy`, so that it is treated like the rest.
void copies_to_linalg(mlir::ModuleOp module);

/// An estimate of the arithmetic in an operation; large where a size is not known.
double cost_of(mlir::linalg::LinalgOp operation);
/// Writes how many times `share` goes into the cost of the operations, from 1 to `most`.
Index shares_in(Code& code, llvm::ArrayRef<mlir::linalg::LinalgOp> operations, double share,
                int most);

struct Loop {
  unsigned dimension = 0;
  Index extent;
  bool parallel = true;
  /// How far one turn moves in each operand, in elements.
  llvm::SmallVector<Index> strides;
};
using Loops = llvm::SmallVector<Loop, 4>;

/// Where some turn of a nest's loops is.
struct Point {
  /// In each operand.
  llvm::SmallVector<Index> offsets;
  /// The value of `linalg.index` for each dimension.
  llvm::SmallVector<Index> counters;

  Point advanced(const Loop& loop, Index turns) const;
  /// `turn` counts through all of `loops`, the last fastest.
  Point advanced(llvm::ArrayRef<Loop> loops, Index turn) const;
};

/// Memory that stands in for a buffer of which only one row is needed at a time.
struct RowBuffers {
  /// The leading dimensions that make a row's number.
  unsigned row_rank = 0;
  llvm::MapVector<mlir::Value, mlir::Value> memory;
};

/// A regular linalg operation as loops over flat memory.
class Nest {
 public:
  Nest(Code& code, mlir::linalg::LinalgOp operation, const RowBuffers& rows = RowBuffers());

  /// Drops loops of one turn, puts the parallel ones first and joins those that are contiguous.
  void simplify();
  /// Lets long floating-point sums and products run in vector lanes. True if that changed any.
  bool allow_reordering();
  /// Writes the loops, with the outermost shared among `tasks` threads.
  void write(Index tasks);
  /// Writes the work for the result at `point`, which has been advanced along the parallel loops.
  void write_element(const Point& point) const;

  llvm::ArrayRef<Loop> parallel_loops() const;
  llvm::ArrayRef<Loop> reduction_loops() const;

  /// One for each operand: a flat memref, or the scalar itself.
  Values memory;
  Point origin;
  Loops loops;

 private:
  void add_operand(mlir::OpOperand& operand, const RowBuffers& rows);
  bool reduces_across_rows() const;
  bool has_short_reduction() const;
  void write_parallel(const Point& point, llvm::ArrayRef<Loop> rest) const;
  void write_across_rows(const Point& point, llvm::ArrayRef<Loop> reductions,
                         const Loop& innermost) const;
  Values write_reduction(const Point& point, llvm::ArrayRef<Loop> rest, const Values& totals) const;
  Values write_body(const Point& point, const Values& outputs) const;
  Values load_outputs(const Point& point) const;
  void store_outputs(const Point& point, const Values& values) const;

  Code& code_;
  mutable mlir::linalg::LinalgOp operation_;
};

/// The number of turns of all of `loops` together.
Index turns_of(Code& code, llvm::ArrayRef<Loop> loops);

}  // namespace wattlab::jit
