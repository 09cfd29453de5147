#pragma once

#include "core/jit/mlir/host/grid_kernel.h"
#include "core/jit/mlir/passes.h"

namespace wattlab::jit {

/// Adds a host function that launches the `gpu.func` `kernel`, and gives its name.
std::string add_launcher(mlir::Operation* kernel, const LaunchShape& shape);

/// Compiles the module's grid kernels to PTX, and leaves host code that calls the runtime to
/// launch them. The launch plan takes the names of buffers from `entries`.
Result<GridProgram> split_off_grids(Passes& passes, std::span<const Signature> entries);

}  // namespace wattlab::jit
