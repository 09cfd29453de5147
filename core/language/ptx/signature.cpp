#include "core/language/ptx/signature.h"

#include <unordered_map>
#include <unordered_set>

namespace wattlab::lab {
namespace {

using ptx::Opcode;
using ptx::Operand;
using ptx::OperandKind;
using ptx::SymbolId;

/// Follows parameters through copies and offsets, in the order of the text.
class PointerFinder {
 public:
  explicit PointerFinder(const ptx::Function& entry) {
    for (const ptx::Statement& statement : entry.body) {
      if (const auto* instruction = std::get_if<ptx::Instruction>(&statement)) visit(*instruction);
    }
  }

  bool is_pointer(const ptx::Variable& parameter) const {
    return pointers_.contains(parameter.symbol);
  }

 private:
  /// A register holds a parameter (its symbol) plus offsets, or one of these.
  static constexpr SymbolId unknown = ptx::no_symbol;
  static constexpr SymbolId offset = ptx::no_symbol - 1;

  SymbolId origin(const Operand& operand) const {
    if (operand.kind == OperandKind::integer) return offset;
    const auto found = origins_.find(operand.symbol);
    return found == origins_.end() ? unknown : found->second;
  }

  SymbolId result(const ptx::Instruction& instruction) const {
    const auto operands = instruction.operands;
    switch (instruction.opcode()) {
      case Opcode::ld:
        return instruction.mnemonic->space() == ptx::Space::param && operands[1].value == 0
                   ? operands[1].symbol
                   : unknown;
      case Opcode::mov:
        return origin(operands[1]);
      case Opcode::add:
        if (origin(operands[1]) == offset) return origin(operands[2]);
        [[fallthrough]];
      case Opcode::sub:
        return origin(operands[2]) == offset ? origin(operands[1]) : unknown;
      case Opcode::mad:
        return origin(operands[3]);
      case Opcode::mul:
      case Opcode::shl:
      case Opcode::cvt:
        return offset;
      default:
        return unknown;
    }
  }

  void visit(const ptx::Instruction& instruction) {
    const auto operands = instruction.operands;
    if (instruction.opcode() == Opcode::cvta) pointers_.insert(origin(operands[1]));
    for (const Operand& operand : operands) {
      if (operand.kind == OperandKind::address) pointers_.insert(origin(operand));
    }
    const auto rules = instruction.rules();
    if (rules.empty() || rules[0].role != ptx::Role::destination) return;
    if (operands[0].kind == OperandKind::reg) origins_[operands[0].symbol] = result(instruction);
    for (const Operand& element : operands[0].elements) origins_.erase(element.symbol);
  }

  std::unordered_map<SymbolId, SymbolId> origins_;
  std::unordered_set<SymbolId> pointers_;
};

Parameter describe(const ptx::Variable& variable, bool used_as_pointer) {
  Parameter parameter{.name = std::string(variable.name)};
  const ptx::TypeKind kind = kind_of(variable.type);
  const std::size_t size = variable.size();
  if (!variable.dimensions.empty() || variable.lanes > 1 || size > 8) {
    parameter.passing = Passing::bytes;
    parameter.type = ElementType::u8;
    parameter.shape = Shape{static_cast<std::int64_t>(size)};
    return parameter;
  }
  const bool real = kind == ptx::TypeKind::floating && variable.type != ptx::Type::f16x2;
  if (size == 8 && !real) {
    const bool surely = used_as_pointer || variable.pointee.has_value();
    parameter.passing = surely ? Passing::buffer : Passing::scalar_or_buffer;
    if (surely) return parameter;
  }
  const char letter = real ? 'f' : (kind == ptx::TypeKind::signed_integer ? 'i' : 'u');
  parameter.type = parse_element_type(letter + std::to_string(size * 8));
  parameter.shape = Shape{};
  parameter.any_sign = !real;
  parameter.any_kind = kind == ptx::TypeKind::bits;
  return parameter;
}

}  // namespace

Signature signature_of(const ptx::Module& module, const ptx::Function& entry) {
  const PointerFinder finder(entry);
  Signature signature{.name = std::string(entry.name), .location = module.at(entry.position)};
  for (const ptx::Variable* variable : entry.parameters) {
    signature.parameters.push_back(describe(*variable, finder.is_pointer(*variable)));
    signature.parameters.back().location = module.at(variable->position);
  }
  return signature;
}

}  // namespace wattlab::lab
