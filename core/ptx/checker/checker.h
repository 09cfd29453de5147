#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>

#include "core/ptx/syntax.h"

namespace wattlab::ptx {

struct Problem {
  Position position;
  std::string message;
  /// An error only for what ptxas refuses too.
  Severity severity = Severity::error;
};
using Finding = std::optional<Problem>;

template <typename... Args>
Problem problem(Position position, fmt::format_string<Args...> format, Args&&... args) {
  return {position, fmt::format(format, std::forward<Args>(args)...)};
}

/// An instruction in its surroundings.
struct Site {
  const Module& module;
  const Function& function;
  const Instruction& instruction;

  const Mnemonic& mnemonic() const { return *instruction.mnemonic; }
};

/// An unknown opcode, modifiers that make no form, or a form that the target lacks.
Finding check_mnemonic(const Site& site);
Finding check_guard(const Site& site);
/// Adds at most one problem for each operand.
void check_operands(const Site& site, std::vector<Problem>& problems);
Finding check_operand(const Site& site, const Operand& operand, const OperandRule& rule);
/// These three need the right number of operands.
Finding check_register_count(const Site& site);
Finding check_barrier(const Site& site);
Finding check_fragments(const Site& site);
/// For `wgmma.mma_async`, whose operands the table leaves open.
Finding check_wgmma(const Site& site);
Finding check_call(const Site& site);
Finding check_targets(const Module& module, const Targets& list);
Finding check_variable(const Variable& variable, const Function* owner, bool is_parameter);
void check_header(const Module& module, std::vector<Problem>& problems);
void check_signature(const Module& module, const Function& function,
                     std::vector<Problem>& problems);
/// Warnings, each at a register's first read. The module must have no errors.
std::vector<Problem> find_unwritten_registers(const Module& module);

/// Whether a register of type `given` can stand where an instruction wants `wanted`.
bool is_compatible(Type given, Type wanted, bool may_be_wider);
/// Whether the parser has already said that a name in it is not declared.
bool is_undeclared(const Module& module, const Operand& operand);
/// The operand as written, cut short for a message.
std::string spelled(const Module& module, const Operand& operand);

}  // namespace wattlab::ptx
