#pragma once

#include "core/jit/mlir/passes.h"

namespace wattlab::jit {

/// Gives the factors of each `vector.contract` the type of its sum, as upstream's lowering needs.
void widen_contractions(Passes& passes);

/// LLVM holds a float of 8 bits or fewer only as an integer. This computes with each in `f32`,
/// rounds every result to nearest, ties to even, and converts with integer arithmetic.
void lower_narrow_floats(Passes& passes);

}  // namespace wattlab::jit
