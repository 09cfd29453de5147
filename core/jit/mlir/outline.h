#pragma once

#include "core/jit/mlir/passes.h"

namespace wattlab::jit {

/// LLVM's time and memory grow with the square of the loops in one function. This moves a long
/// list of them to functions that each hold a few.
void split_long_functions(Passes& passes);

}  // namespace wattlab::jit
