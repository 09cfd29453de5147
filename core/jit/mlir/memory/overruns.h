#pragma once

#include <mlir/IR/BuiltinOps.h>

#include "core/jit/mlir/host/guarded_block.h"

namespace wattlab::jit {

/// How the checked launch has to guard the host's memory in a bufferized module.
Guard guard_for(mlir::ModuleOp module);

/// Has the checked launch take from the heap, where it is guarded, each alloca that may be overrun.
void guard_allocas(mlir::ModuleOp module);

/// Leaves the alignment of the host's memory to the runtime, which then knows each allocation's
/// exact size. It aligns to a cache line in every launch but one with Guard::exact.
void leave_alignment_to_runtime(mlir::ModuleOp module, Guard guard);

}  // namespace wattlab::jit
