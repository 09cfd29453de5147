#include "core/language/ptx/signature.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/kernel/tensor_map.h"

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

/// What an entry's instructions show of how it is meant to be launched.
struct Habits {
  bool has_rows_of_threads = false;
  bool uses_dynamic_shared = false;
  /// Of any one load or store that may go to a buffer.
  std::int64_t widest_access = 0;
  /// Of the last tensor copy.
  std::size_t tensor_rank = 2;
};

Habits habits_of(const ptx::Module& module, const ptx::Function& entry) {
  Habits habits;
  for (const ptx::Statement& statement : entry.body) {
    const auto* instruction = std::get_if<ptx::Instruction>(&statement);
    if (instruction == nullptr) continue;
    const ptx::Mnemonic& mnemonic = *instruction->mnemonic;
    if ((mnemonic.opcode == Opcode::ld || mnemonic.opcode == Opcode::st) &&
        (mnemonic.space() == ptx::Space::global || mnemonic.space() == ptx::Space::generic)) {
      habits.widest_access = std::max<std::int64_t>(
          habits.widest_access, bit_width(mnemonic.type()) * mnemonic.lanes / 8);
    }
    for (const Operand& operand : instruction->operands) {
      if (mnemonic.opcode == Opcode::cp && operand.kind == OperandKind::coordinates) {
        for (std::size_t rank = 1; rank <= MapLayout::max_rank; ++rank) {
          if (mnemonic.has(fmt::format("{}d", rank))) habits.tensor_rank = rank;
        }
      }
      habits.has_rows_of_threads |= operand.kind == OperandKind::special &&
                                    operand.special == ptx::Special::tid && operand.component == 1;
      const ptx::Variable* variable =
          operand.symbol == ptx::no_symbol ? nullptr : module.symbols[operand.symbol].variable;
      habits.uses_dynamic_shared |=
          variable != nullptr && variable->space == ptx::Space::shared && variable->size() == 0;
    }
  }
  return habits;
}

/// Hardly any other struct has the size and the alignment of a CUtensorMap.
bool is_tensor_map(const ptx::Variable& parameter) {
  return parameter.size() == 128 && parameter.alignment() >= 64;
}

/// A stack of square matrices, or one row.
Shape guess_tensor(std::size_t rank) {
  Shape shape(rank, 4);
  std::fill_n(shape.rbegin(), std::min<std::size_t>(rank, 2), 256);
  return shape;
}

Shape values_of(const ptx::Function& entry, std::string_view directive) {
  const ptx::Tuning* tuning = entry.tuning(directive);
  Shape values;
  if (tuning != nullptr) values.assign(tuning->values.begin(), tuning->values.end());
  for (std::int64_t& value : values) value = std::clamp<std::int64_t>(value, 1, 1024);
  while (values.size() > 1 && values.back() == 1) values.pop_back();
  return values;
}

/// About 1024 threads, in a line or in a square.
SmallLaunch small_launch_of(const ptx::Function& entry, const Habits& habits) {
  constexpr std::int64_t usual_block = 256;
  constexpr std::int64_t line = 1024;
  constexpr std::int64_t side = 32;
  constexpr std::int64_t shared_bytes = 32 << 10;
  SmallLaunch launch{.block = values_of(entry, "reqntid"),
                     .shared_bytes = habits.uses_dynamic_shared ? shared_bytes : 0};
  if (launch.block.empty()) {
    // Launch bounds are most often the very block that the kernel is written for.
    const Shape bounds = values_of(entry, "maxntid");
    std::int64_t threads = bounds.empty() ? usual_block : 1;
    for (const std::int64_t size : bounds) threads = std::min(threads * size, line);
    const std::int64_t width = std::min<std::int64_t>(threads, threads == line ? side : side / 2);
    launch.block = habits.has_rows_of_threads ? Shape{width, threads / width} : Shape{threads};
  }
  for (const std::int64_t size : launch.block) {
    const std::int64_t wanted =
        launch.block.size() == 1 ? line : (launch.grid.size() < 2 ? side : 1);
    launch.grid.push_back(std::max<std::int64_t>(wanted / size, 1));
  }
  const Shape cluster = values_of(entry, "reqnctapercluster");
  launch.grid.resize(std::max(launch.grid.size(), cluster.size()), 1);
  for (std::size_t i = 0; i < cluster.size(); ++i)
    launch.grid[i] = (launch.grid[i] + cluster[i] - 1) / cluster[i] * cluster[i];
  return launch;
}

}  // namespace

Signature signature_of(const ptx::Module& module, const ptx::Function& entry) {
  const PointerFinder finder(entry);
  Signature signature{.name = std::string(entry.name), .location = module.at(entry.position)};
  const Habits habits = habits_of(module, entry);
  signature.small_launch = small_launch_of(entry, habits);
  for (const ptx::Variable* variable : entry.parameters) {
    signature.parameters.push_back(describe(*variable, finder.is_pointer(*variable)));
    signature.parameters.back().location = module.at(variable->position);
    signature.parameters.back().pointee_bytes =
        finder.is_pointer(*variable) ? habits.widest_access : 0;
    if (is_tensor_map(*variable)) {
      signature.parameters.back().default_shape = guess_tensor(habits.tensor_rank);
    }
  }
  return signature;
}

}  // namespace wattlab::lab
