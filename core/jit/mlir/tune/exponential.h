#pragma once

#include <mlir/IR/BuiltinOps.h>

namespace wattlab::jit {

/// Writes `math.exp` of `f32` and narrower types in 12 operations, where upstream takes about 20.
/// It is within 5e-7 of the truth, and gives 0 for what is below 2e-38.
void expand_exponentials(mlir::ModuleOp module);

}  // namespace wattlab::jit
