#pragma once

#include "core/jit/mlir/passes.h"

namespace wattlab::jit {

/// The first with `cp.async` and with `mma` for `bf16`.
inline constexpr int ampere = 80;

/// Prepares operations on tensors for `tune_grids`.
void prepare_for_grids(Passes& passes);

/// Replaces linalg operations on memrefs with fast grid kernels for a GPU of this architecture, and
/// leaves those that it cannot tune. Adds a note for each sum that it reorders.
void tune_grids(Passes& passes, int architecture);

/// Makes each regular linalg operation a grid kernel with a thread for each element of its result.
void linalg_to_grids(Passes& passes);

/// Makes grid kernels of loops with independent turns. If the module then has none, a function that
/// only loops over its arguments becomes a kernel of one thread, with a warning.
void loops_to_grids(Passes& passes);

/// True if something other than a linalg operation takes an index into memory.
bool indexes_by_hand(mlir::ModuleOp module);

// For the module that holds the kernels.

/// Takes it through the NVVM dialect to PTX, with the messages and the trace of `host`.
Result<Listing> lower_to_ptx(mlir::ModuleOp device, bool bare_pointers, const Passes& host);

/// Leaves only the math that PTX has instructions for, and refuses the rest at its line.
void expand_math(Passes& passes);

/// Lowers what a warp does together: subgroup operations and the `nvgpu` dialect.
void lower_warp_operations(Passes& passes);

}  // namespace wattlab::jit
