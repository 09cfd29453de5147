#pragma once

#include <string>

#include "core/jit/mlir/host/kernel.h"
#include "core/jit/mlir/host/symbols.h"
#include "core/jit/mlir/ir.h"
#include "core/jit/mlir/tune/tune.h"

namespace wattlab::jit {

/// The processor that this runs on, or the one that WATTLAB_CPU names.
Machine host_machine(int threads);

struct EngineRequest {
  const Abi& abi;
  const CompileOptions& options;
  Diagnostics checks;
  HostFunctions host_functions;
  int threads = 1;
};

/// Compiles a module in the LLVM dialect and loads it.
Result<MachineCode> load(mlir::ModuleOp module, Messages& messages, EngineRequest request);

/// Compiles a `gpu.module` in the LLVM and NVVM dialects, and tells where each line came from.
Result<Listing> emit_ptx(mlir::Operation* kernels, int architecture, Messages& messages);

}  // namespace wattlab::jit
