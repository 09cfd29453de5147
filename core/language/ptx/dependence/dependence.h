#pragma once

#include <map>
#include <span>
#include <vector>

#include "core/kernel/kernel.h"
#include "core/ptx/syntax.h"

namespace wattlab::ptx {

/// What a launch may do with the contents that it finds in global memory.
struct Dependences {
  /// By parameter; `none` for those that are not buffers.
  std::vector<Dependence> parameters;
  /// For each `.global` variable.
  std::map<SymbolId, Dependence> variables;
  /// Of other memory, whose address the kernel finds in a variable.
  Dependence unnamed = Dependence::none;
};

/// Follows values from memory through the entry and all that it calls, without running it. It may
/// overstate, and never understates for a kernel that stays within its buffers. `buffers` are the
/// indices of the parameters that point at one each.
Dependences find_dependences(const Module& module, const Function& entry,
                             std::span<const std::size_t> buffers);

}  // namespace wattlab::ptx
