#pragma once

#include "core/jit/mlir/passes.h"

namespace wattlab::jit {

/// What code is tuned for.
struct Machine {
  int vector_bytes = 16;
  int vector_registers = 16;
  int threads = 1;

  std::int64_t lanes_of(mlir::Type element) const {
    return vector_bytes * 8 / element.getIntOrFloatBitWidth();
  }
};

/// False only for memrefs that are known to share no memory.
bool may_overlap(mlir::Value one, mlir::Value other);

/// Joins elementwise operations on tensors, where that repeats no work.
void fuse_elementwise(Passes& passes);

/// Replaces linalg operations on memrefs with fast loops, and leaves those that it cannot tune.
/// Adds a note for each sum that it reorders.
void tune_loops(Passes& passes, const Machine& machine);

/// Replaces the functions that `names` picks with polynomials, which can be vectorized.
void approximate_math(Passes& passes, llvm::ArrayRef<llvm::StringRef> names);

}  // namespace wattlab::jit
