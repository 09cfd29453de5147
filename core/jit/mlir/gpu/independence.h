#pragma once

#include <mlir/Dialect/SCF/IR/SCF.h>

namespace wattlab::jit::grids {

/// True if no turn of the loop can touch an element that another turn writes.
bool has_independent_turns(mlir::scf::ForOp loop);

}  // namespace wattlab::jit::grids
