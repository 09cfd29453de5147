#pragma once

#include <span>
#include <string>

#include "core/jit/mlir/ir.h"
#include "core/kernel/kernel.h"

namespace wattlab::jit {

/// Follows the arguments' shapes through the function `entry`, and refuses the first operation
/// whose dynamic sizes disagree. Sizes that depend on data are taken on trust.
Status check_sizes(mlir::ModuleOp module, const std::string& entry,
                   std::span<const Argument> arguments, const Messages& messages);

}  // namespace wattlab::jit
