#pragma once

#include "core/kernel/kernel.h"
#include "core/mil/program.h"

namespace wattlab::mil {

/// A copy of the function with its open dimensions filled in, as far as the arguments decide them;
/// with no arguments, the model's default shapes do. Empty if it has no open dimension.
std::optional<Function> with_fixed_shapes(const Program& program, const Function& function,
                                          std::span<const Argument> arguments);

}  // namespace wattlab::mil
