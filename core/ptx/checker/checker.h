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
using Violation = std::optional<Problem>;

template <typename... Args>
Problem problem(Position position, fmt::format_string<Args...> format, Args&&... args) {
  return {position, fmt::format(format, std::forward<Args>(args)...)};
}

/// An instruction in its surroundings.
struct InstructionContext {
  const Module& module;
  const Function& function;
  const Instruction& instruction;

  const Mnemonic& mnemonic() const { return *instruction.mnemonic; }
};

/// An unknown opcode, modifiers that make no form, or a form that the target lacks.
Violation check_mnemonic(const InstructionContext& context);
Violation check_guard(const InstructionContext& context);
/// Adds at most one problem for each operand.
void check_operands(const InstructionContext& context, std::vector<Problem>& problems);
Violation check_operand(const InstructionContext& context, const Operand& operand,
                        const OperandRule& rule);
/// These three need the right number of operands.
Violation check_register_count(const InstructionContext& context);
Violation check_pixel_offsets(const InstructionContext& context);
Violation check_barrier(const InstructionContext& context);
Violation check_fragments(const InstructionContext& context);
/// For `wgmma.mma_async`, whose operands the table leaves open.
Violation check_wgmma(const InstructionContext& context);
Violation check_call(const InstructionContext& context);
Violation check_targets(const Module& module, const Targets& list);
Violation check_variable(const Variable& variable, const Function* owner, bool is_parameter);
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
