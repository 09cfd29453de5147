#pragma once

#include "core/jit/mlir/passes.h"

namespace wattlab::jit {

/// Refuses a constant that is too large, which a few letters can be.
Status check_constants(mlir::ModuleOp module, const Messages& messages);

/// Has each large tensor of one value filled at the launch, and not written out in the code.
void fill_large_splats(Passes& passes);

}  // namespace wattlab::jit
