#pragma once

#include <map>

#include "core/jit/mil/print_module.h"
#include "core/kernel/kernel.h"

namespace wattlab::jit {

/// What a launch of `slice` does with the contents of each input that it needs, by number.
std::map<std::size_t, Dependence> find_dependences(const GraphSlice& slice);

}  // namespace wattlab::jit
