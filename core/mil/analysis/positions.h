#pragma once

#include "core/mil/scope.h"

namespace wattlab::mil {

/// The inputs that say where a tensor is cut or written, as a position in a cache does, each with a
/// value that the function accepts. That is 0 unless another is needed and a short search finds it.
std::map<std::string_view, std::int64_t> starting_positions(const Program& program,
                                                            const Function& function,
                                                            const Scope& scope);

}  // namespace wattlab::mil
