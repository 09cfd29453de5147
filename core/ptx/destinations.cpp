#include "core/ptx/destinations.h"

#include <algorithm>

namespace wattlab::ptx {
namespace {

bool is_bracketed(const Operand& operand) {
  return operand.kind == OperandKind::address || operand.kind == OperandKind::coordinates;
}

}  // namespace

std::size_t count_destinations(const Instruction& instruction) {
  const auto operands = instruction.operands;
  if (operands.empty()) return 0;
  if (instruction.opcode() == Opcode::call) return operands[0].kind == OperandKind::list ? 1 : 0;
  if (const auto rules = instruction.rules(); !rules.empty()) {
    return std::ranges::count(rules, Role::destination, &OperandRule::role);
  }
  const auto bracketed = std::ranges::find_if(operands, is_bracketed);
  return bracketed == operands.end() ? 1 : bracketed - operands.begin();
}

}  // namespace wattlab::ptx
