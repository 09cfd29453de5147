#pragma once

#include <map>
#include <vector>

#include "core/kernel/kernel.h"
#include "core/ptx/syntax.h"

namespace wattlab::ptx {

/// The entries that are launched, and how they come by the host's buffers.
struct Bindings {
  struct Pointer {
    /// A parameter or a variable that holds the buffer's address.
    SymbolId holder = no_symbol;
    std::size_t buffer = 0;
  };

  std::vector<const Function*> entries;
  std::size_t buffers = 0;
  std::vector<Pointer> pointers;
};

/// What the launches may do with the contents that they find in global memory.
struct Dependences {
  std::vector<Dependence> buffers;
  /// For each `.global` variable.
  std::map<SymbolId, Dependence> variables;
  /// Of other memory, whose address the kernel finds in a variable.
  Dependence unnamed = Dependence::none;
  /// The `.global` and `.const` variables that they read and surely never write.
  std::vector<SymbolId> only_read;
};

/// Follows values from memory through the entries and all that they call, without running them. It
/// may overstate, and never understates for kernels that stay within their buffers.
Dependences find_dependences(const Module& module, const Bindings& bindings);

}  // namespace wattlab::ptx
