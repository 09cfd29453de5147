#pragma once

#include <functional>

#include "core/mil/program.h"

namespace wattlab::ane {

/// Whether the engine compiles a function; empty if it cannot be asked any more.
using Compiles = std::function<std::optional<bool>(mil::Function)>;

/// Finds the first op of a function that did not compile, by compiling ever shorter or longer
/// beginnings of it. `function` is what the engine was sent of `program`.
Diagnostics narrow_down(const mil::Program& program, const mil::Function& function,
                        const Compiles& compiles);

}  // namespace wattlab::ane
