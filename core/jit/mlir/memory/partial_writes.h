#pragma once

#include <mlir/IR/BuiltinOps.h>

namespace wattlab::jit {

/// Upstream's fusion and bufferization drop the init tensor of a linalg operation whose body does
/// not use it, even if the operation leaves some of its elements alone. This gives such a body a
/// use, which `unpin_inits` takes away once the tensors are memrefs.
void pin_inits(mlir::ModuleOp module);
void unpin_inits(mlir::ModuleOp module);

}  // namespace wattlab::jit
