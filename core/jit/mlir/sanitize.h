#pragma once

#include "core/jit/mlir/passes.h"

namespace wattlab::jit {

/// Puts a `cf.assert` in front of each access that could be out of bounds.
void add_bounds_checks(Passes& passes);

}  // namespace wattlab::jit
