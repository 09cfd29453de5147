#pragma once

#include <mlir/IR/BuiltinOps.h>

#include "core/jit/mlir/memory/accesses.h"

namespace wattlab::jit {

/// Gives each operation that may read an empty tensor one of its own. Bufferization would let it
/// see what another user of the same tensor left, such as zeros.
void separate_empty_tensors(mlir::ModuleOp module);

/// Warns if one of `reads`, which may see the first contents of `allocation`, is sure to, and says
/// whether it did.
bool warn_of_unwritten(mlir::Value allocation, const Uses& reads, FirstContents& contents);

}  // namespace wattlab::jit
