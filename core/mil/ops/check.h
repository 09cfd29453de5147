#pragma once

#include <string_view>

#include "core/kernel/kernel.h"
#include "core/mil/program.h"

namespace wattlab::mil {

/// An error for each op whose inputs, parameters or declared outputs disagree with its definition.
/// A warning for one that does so only with the default shapes of open inputs, and for each kind of
/// op that `cpu` cannot run. No large weights are read.
Diagnostics check_operations(const Program& program, const Function& function);

/// The shape of each value outside a block, where the shapes of the arguments settle it. A
/// parameter with no argument has its default shape.
std::map<std::string, Shape, std::less<>> infer_shapes(const Program& program,
                                                       const Function& function,
                                                       std::span<const Argument> arguments);

bool runs_on_cpu(std::string_view kind);

/// A diagnostic at the first use of each kind of op that `cpu` cannot run.
Diagnostics missing_operations(const Program& program, const Function& function, Severity severity);

}  // namespace wattlab::mil
