#pragma once

#include <cstddef>

#include "core/base/diagnostic.h"

namespace wattlab {

inline constexpr std::size_t max_diagnostics = 100;

/// Cuts a list that reaches the limit, and adds a note that says so. Errors displace the rest.
void limit_diagnostics(Diagnostics& diagnostics);

}  // namespace wattlab
