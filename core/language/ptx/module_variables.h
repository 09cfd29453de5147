#pragma once

#include <string>
#include <vector>

#include "core/language/ptx/ptx_program.h"

namespace wattlab::lab {

/// Memory besides the arguments that one launch can change for the next.
struct ModuleVariable {
  std::string name;
  /// no_symbol for memory that a launch hook allocated.
  ptx::SymbolId symbol = ptx::no_symbol;
  std::uint64_t address = 0;
  /// What the first launch finds.
  Tensor initial;
};

struct NamedVariable {
  /// As in the user's source, where that tells it from the others.
  std::string name;
  const ptx::Variable* declaration = nullptr;
};

/// The `.global` and `.const` variables.
std::vector<NamedVariable> name_variables(const ptx::Module& syntax);
VariableDeclaration describe_variable(const NamedVariable& variable);

/// Runs `set_up`, and then reads the `.global` variables and what it allocated.
Result<std::vector<ModuleVariable>> initialize_variables(
    LoadedModule& module, const ptx::Module& syntax,
    const std::function<Status(LoadedModule&)>& set_up);

}  // namespace wattlab::lab
