#pragma once

#include <mlir/IR/BuiltinOps.h>

namespace wattlab::jit {

/// Has the checked launch fill each allocation that may be read before it is written, with a value
/// that spoils the result. Where such a read is certain, it warns, and every launch fills.
void poison_allocations(mlir::ModuleOp module);

/// True for the operations that `poison_allocations` adds, and those that they are lowered to.
bool is_poisoning(mlir::Operation* operation);

}  // namespace wattlab::jit
