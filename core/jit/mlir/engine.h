#pragma once

#include <string>

#include "core/jit/mlir/host/kernel.h"
#include "core/jit/mlir/host/symbols.h"
#include "core/jit/mlir/ir.h"
#include "core/jit/mlir/tune/tune.h"

namespace wattlab::jit {

/// The processor that this runs on.
Machine host_machine(int threads);

struct EngineRequest {
  const Abi& abi;
  const CompileOptions& options;
  /// LLVM's passes, in their textual form.
  std::string optimizations;
  Diagnostics checks;
  HostFunctions host_functions;
};

/// Compiles a module in the LLVM dialect and loads it.
Result<MachineCode> load(mlir::ModuleOp module, Messages& messages, EngineRequest request);

}  // namespace wattlab::jit
