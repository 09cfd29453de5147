#pragma once

#include "core/jit/mlir/passes.h"

namespace wattlab::jit {

bool uses_tensors(mlir::ModuleOp module);
bool uses_sparse_tensors(mlir::ModuleOp module);

/// Runs upstream's bufferization, or its sparsifier. The tensor arguments of public functions are
/// never written.
void give_tensors_memory(Passes& passes);

}  // namespace wattlab::jit
