#pragma once

#include "core/jit/mlir/passes.h"

namespace wattlab::jit {

bool is_sparse(mlir::Type type);
bool uses_tensors(mlir::ModuleOp module);

/// A function that nothing calls gets dense tensors in the place of sparse arguments and results,
/// and converts them itself.
void make_entries_dense(mlir::ModuleOp module);

/// Runs upstream's bufferization, or its sparsifier. The tensor arguments of public functions are
/// never written.
void give_tensors_memory(Passes& passes);

}  // namespace wattlab::jit
