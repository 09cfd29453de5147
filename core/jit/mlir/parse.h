#pragma once

#include "core/jit/mlir/ir.h"

namespace wattlab::jit {

/// Reads what a user wrote. Modules that hold functions become one, and each operation is placed
/// at its own line of the text, whatever `loc(…)` says.
Result<OwnedModule> parse_kernel(const Source& source, mlir::MLIRContext& context,
                                 Messages& messages);

}  // namespace wattlab::jit
