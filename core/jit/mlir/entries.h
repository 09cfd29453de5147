#pragma once

#include <mlir/Interfaces/FunctionInterfaces.h>

#include <span>
#include <vector>

#include "core/jit/mlir/host/abi.h"
#include "core/jit/mlir/ir.h"
#include "core/kernel/kernel.h"

namespace wattlab::jit {

/// The functions of a module that can be run, and the one to run by default.
Result<Description> describe_entries(mlir::ModuleOp module, const Source& source,
                                     const Messages& messages);

Result<mlir::FunctionOpInterface> find_entry(mlir::ModuleOp module, const std::string& name,
                                             const Messages& messages);

Result<Abi> abi_of(mlir::FunctionOpInterface function, const Source& source,
                   const Messages& messages);

/// The operations and bytes of one call, where the function is a plain list of linalg operations.
std::vector<Fact> count_work(mlir::FunctionOpInterface function,
                             std::span<const Argument> arguments);

}  // namespace wattlab::jit
