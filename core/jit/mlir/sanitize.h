#pragma once

#include "core/jit/mlir/passes.h"

namespace wattlab::jit {

/// Puts a `cf.assert` in front of each access that could be out of bounds.
void add_bounds_checks(Passes& passes);

/// Has each turn of a loop and each call tell the runtime of its steps. Loops must be scf or cf.
void count_steps(mlir::ModuleOp module);

}  // namespace wattlab::jit
