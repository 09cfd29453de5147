#pragma once

#include "core/jit/mlir/gpu/space.h"

namespace wattlab::jit::grids {

// Each writes the launches for one kind of fusion. Dynamic sizes may give several versions of a
// kernel, among which the host chooses.

/// Elementwise operations, broadcasts and transposes.
void write_map(Code& code, const Fusion& fusion, const Space& space);
/// Reductions, with the operations on their elements and on their results.
void write_reduction(Code& code, const Fusion& fusion, const Space& space);
/// A matrix product or a convolution, with the operations on its result.
void write_product(Code& code, const Fusion& fusion, const Space& space, bool has_tensor_cores);

}  // namespace wattlab::jit::grids
