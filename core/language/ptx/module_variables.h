#pragma once

#include <string>
#include <vector>

#include "core/language/ptx/ptx_program.h"

namespace wattlab::lab {

/// Memory besides the arguments that one launch can change for the next.
struct ModuleVariable {
  /// As in the user's source, where that tells it from the others.
  std::string name;
  /// no_symbol for memory that a launch hook allocated.
  ptx::SymbolId symbol = ptx::no_symbol;
  std::uint64_t address = 0;
  /// What the first launch finds.
  Tensor initial;
};

/// Runs the hook, if there is one, and then reads the `.global` variables and what it allocated.
Result<std::vector<ModuleVariable>> initialize_variables(LoadedModule& module,
                                                         const ptx::Module& syntax,
                                                         const LaunchHook& hook,
                                                         std::string_view entry,
                                                         const LaunchShape& shape);

Result<Tensor> read_tensor(LoadedModule& module, std::uint64_t address, ElementType type,
                           Shape shape);

}  // namespace wattlab::lab
