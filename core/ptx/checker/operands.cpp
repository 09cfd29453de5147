#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/ptx/checker/checker.h"
#include "core/ptx/instructions.h"
#include "core/ptx/parser/tokens.h"
#include "core/ptx/print.h"

namespace wattlab::ptx {
namespace {

bool is_integer(Type type) {
  return kind_of(type) == TypeKind::signed_integer || kind_of(type) == TypeKind::unsigned_integer;
}

bool is_constant(const Operand& operand) {
  return operand.kind == OperandKind::integer || operand.kind == OperandKind::f32 ||
         operand.kind == OperandKind::f64;
}

bool is_video(Opcode opcode) {
  return opcode >= Opcode::vabsdiff && opcode <= Opcode::vsub4 && opcode != Opcode::vote;
}

/// Checks the operands of one instruction against their rules.
class OperandChecker {
 public:
  explicit OperandChecker(const InstructionContext& context)
      : context_(context), module_(context.module), mnemonic_(context.mnemonic()) {}

  Violation check(const Operand& operand, const OperandRule& rule) const {
    if (is_undeclared(module_, operand)) return std::nullopt;
    switch (rule.role) {
      case Role::address:
        return rule.may_be_braced ? check_coordinates(operand) : check_address(operand);
      case Role::label:
        return check_name(operand, SymbolKind::label, "a label");
      case Role::other:
        return check_name(operand, SymbolKind::targets, "the label of a .branchtargets list");
      default:
        return check_value(operand, rule);
    }
  }

 private:
  Problem wants(const Operand& operand, std::string_view what) const {
    return problem(operand.position, "{} needs {} here, not {}", mnemonic_.text, what,
                   spelled(module_, operand));
  }
  const Variable& variable_of(const Operand& operand) const {
    return *module_.symbols[operand.symbol].variable;
  }
  bool is_move() const { return mnemonic_.opcode == Opcode::mov; }
  bool is_access() const {
    const Opcode opcode = mnemonic_.opcode;
    return (opcode == Opcode::ld || opcode == Opcode::st || opcode == Opcode::atom ||
            opcode == Opcode::red) &&
           !mnemonic_.has("async") && !mnemonic_.has("bulk");
  }
  bool takes_addresses() const {
    const Opcode opcode = mnemonic_.opcode;
    return opcode == Opcode::mov || opcode == Opcode::cvta || opcode == Opcode::mapa ||
           opcode == Opcode::getctarank || opcode == Opcode::isspacep;
  }

  Violation check_name(const Operand& operand, SymbolKind kind, std::string_view what) const {
    if (operand.kind == OperandKind::name && module_.symbols[operand.symbol].kind == kind) {
      return std::nullopt;
    }
    return wants(operand, what);
  }

  /// The space that the instruction gives to this address: cp.async names one for each.
  Space space_for(const Operand& address) const {
    const auto index = static_cast<std::size_t>(&address - context_.instruction.operands.data());
    return mnemonic_.spaces.size() > 1 && index < mnemonic_.spaces.size() ? mnemonic_.spaces[index]
                                                                          : mnemonic_.space();
  }

  Violation check_address(const Operand& address) const {
    if (address.kind != OperandKind::address) return wants(address, "an address in brackets");
    const Space space = space_for(address);
    if (address.symbol == no_symbol) {
      if (space == Space::local || !is_access()) return std::nullopt;
      return problem(address.position, "only .local memory has constant addresses; use a register");
    }
    const Symbol& base = module_.symbols[address.symbol];
    if (base.variable == nullptr) return wants(address, "the address of a variable");
    if (base.kind == SymbolKind::reg) {
      const Type type = base.variable->type;
      if (bit_width(type) == 32 && !is_float(type) && module_.address_size == 64 &&
          (space == Space::global || space == Space::generic) && is_access()) {
        return Problem{address.position,
                       fmt::format("{} has 32 bits, but an address here has 64", base.name),
                       module_.architecture >= 90 ? Severity::error : Severity::warning};
      }
      if (type == Type::f16x2 || (!is_float(type) && type != Type::pred)) return std::nullopt;
      return problem(address.position, "{} is .{}, and an address needs an integer register",
                     base.name, to_string(type));
    }
    const Space home = base.variable->space;
    const bool reachable = space == Space::generic && home != Space::param;
    if (home != space && !reachable) {
      return problem(address.position, "{} is in .{} memory, so {} needs .{}", base.name,
                     to_string(home), info(mnemonic_.opcode).name, to_string(home));
    }
    const auto& parameters = context_.function.parameters;
    if (mnemonic_.opcode == Opcode::st && home == Space::param &&
        base.variable->position <=
            (parameters.empty() ? Position{} : parameters.back()->position) &&
        base.variable->position >= parameters.front()->position) {
      return problem(address.position, "{} is an input, which cannot be written", base.name);
    }
    return std::nullopt;
  }

  Violation check_coordinates(const Operand& operand) const {
    const auto rank = std::ranges::find_if(mnemonic_.modifiers, [](std::string_view word) {
      return word.size() == 2 && word.ends_with('d');
    });
    const int count = rank->front() - '0';
    if (operand.kind != OperandKind::coordinates || operand.elements.size() != 2 ||
        (count == 1 && operand.elements[1].kind != OperandKind::vector)) {
      return wants(operand, fmt::format("[map, {{{}}}]", counted(count, "coordinate")));
    }
    if (operand.elements[0].kind == OperandKind::name) {
      const Variable* map = module_.symbols[operand.elements[0].symbol].variable;
      if (map == nullptr || map->space != Space::global) {
        return wants(operand.elements[0], "a map's generic address, from cvta,");
      }
    }
    return check_value(
        operand.elements[1],
        {.role = Role::source, .type = Type::s32, .lanes = count, .may_be_braced = true});
  }

  Violation check_value(const Operand& operand, const OperandRule& rule) const {
    // ptxas does not count the parts of a .bf16x2 operand.
    if (rule.type == Type::bf16x2 && (operand.kind == OperandKind::vector || lanes_of(operand) > 1))
      return std::nullopt;
    if (operand.kind == OperandKind::pair) return check_pair(operand, rule);
    if (operand.kind == OperandKind::vector) return check_vector(operand, rule);
    if (operand.kind == OperandKind::sink) {
      return rule.may_discard ? Violation() : wants(operand, "a register");
    }
    const int lanes = lanes_of(operand);
    const Type part = operand.kind == OperandKind::reg ? variable_of(operand).type : Type::u32;
    const bool packs = is_move() && bit_width(part) * lanes == bit_width(rule.type) * rule.lanes;
    if (lanes > 1 && (rule.lanes == lanes || rule.lanes == 0 || packs)) return std::nullopt;
    if (lanes > 1) {
      return problem(operand.position, "{} is a vector; choose one part, such as .x",
                     spelled(module_, operand));
    }
    // ptxas spreads a constant over the parts of a moved vector.
    if (is_move() && rule.lanes > 1 && rule.role == Role::source && is_constant(operand))
      return std::nullopt;
    if (rule.lanes > 1 && !operand.has_offset)
      return wants(operand, fmt::format("{} registers in braces", rule.lanes));
    return check_scalar(operand, rule);
  }

  int lanes_of(const Operand& operand) const {
    if (operand.component >= 0) return 1;
    if (operand.kind == OperandKind::special) return info(operand.special).is_vector ? 4 : 1;
    return operand.kind == OperandKind::reg ? variable_of(operand).lanes : 1;
  }

  Violation check_pair(const Operand& pair, const OperandRule& rule) const {
    if (!rule.may_pair) return wants(pair, "a single operand");
    if (Violation first = check_value(pair.elements[0], rule)) return first;
    return check_value(pair.elements[1],
                       {.role = Role::destination, .type = Type::pred, .may_discard = true});
  }

  Violation check_vector(const Operand& vector, const OperandRule& rule) const {
    const int count = static_cast<int>(std::min<std::size_t>(vector.elements.size(), 1024));
    const bool packs = is_move() && rule.lanes == 1 && kind_of(rule.type) == TypeKind::bits;
    if (packs && count != 1 && count != 2 && count != 4) return wants(vector, "two or four parts");
    if (!packs && rule.lanes != 0 && (count != rule.lanes || !rule.may_be_braced)) {
      return wants(vector, rule.lanes == 1 ? std::string("one register")
                                           : fmt::format("{} registers", rule.lanes));
    }
    const int bits = bit_width(rule.type) / (packs ? count : 1);
    Type before = Type::none;
    for (const Operand& element : vector.elements) {
      const bool written = rule.role == Role::destination;
      if (element.kind == OperandKind::sink && written) continue;
      if (!written &&
          (is_constant(element) || element.symbol != no_symbol ||
           element.kind == OperandKind::special) &&
          element.kind != OperandKind::reg) {
        continue;
      }
      if (element.kind != OperandKind::reg) return wants(element, "a register");
      const Type type = variable_of(element).type;
      if (before != Type::none && !is_compatible(type, before, false) &&
          !is_compatible(before, type, false)) {
        return mismatch(element, type,
                        fmt::format("one that goes with the .{} before it", to_string(before)));
      }
      before = type;
      const bool fits = bit_width(type) == bits || (rule.may_be_wider && bit_width(type) > bits);
      if (rule.type != Type::none && !fits)
        return mismatch(element, type, fmt::format("{} bits", bits));
    }
    return std::nullopt;
  }

  Problem mismatch(const Operand& operand, Type given, std::string_view wanted) const {
    return problem(operand.position, "{} is .{}, but {} needs {} here", spelled(module_, operand),
                   to_string(given), mnemonic_.text, wanted);
  }

  Violation check_scalar(const Operand& operand, const OperandRule& rule) const {
    if (rule.role == Role::destination &&
        (operand.kind != OperandKind::reg || operand.has_offset)) {
      return wants(operand, "a register to write");
    }
    if (is_constant(operand)) return check_constant(operand, rule.type);
    if (rule.constant) return wants(operand, "a constant");
    switch (operand.kind) {
      case OperandKind::reg:
        return check_register(operand, rule);
      case OperandKind::special:
        return check_special(operand, rule);
      case OperandKind::name:
        return check_taken_address(operand, rule);
      default:
        if (operand.indexed && takes_addresses()) return std::nullopt;
        return wants(operand, "a register or a constant");
    }
  }

  Violation check_register(const Operand& operand, const OperandRule& rule) const {
    const Variable& variable = variable_of(operand);
    const bool video = is_video(mnemonic_.opcode);
    if (!video && (operand.suffix != nullptr || (operand.component >= 0 && variable.lanes == 1))) {
      return problem(operand.position, "{} names no part of a vector register",
                     spelled(module_, operand));
    }
    if (operand.negated && variable.type != Type::pred && mnemonic_.opcode != Opcode::vmad) {
      return problem(operand.position, "only a predicate can be negated in place; use neg or not");
    }
    if (rule.type == Type::none || operand.has_offset ||
        is_compatible(variable.type, rule.type, rule.may_be_wider)) {
      return std::nullopt;
    }
    return mismatch(operand, variable.type, fmt::format(".{}", to_string(rule.type)));
  }

  Violation check_constant(const Operand& operand, Type type) const {
    if (type == Type::none) return std::nullopt;
    if (is_float(type) && type != Type::f32 && type != Type::f64 && type != Type::f32x2) {
      return problem(operand.position, "a .{} operand must be in a register", to_string(type));
    }
    if (operand.kind == OperandKind::integer) {
      if (type != Type::f32 && type != Type::f64) return std::nullopt;
      return wants(operand, fmt::format("a float, such as {}.0,", operand.value));
    }
    const int bits = operand.kind == OperandKind::f32 ? 32 : 64;
    if (is_float(type) || (kind_of(type) == TypeKind::bits && bit_width(type) == bits)) {
      return std::nullopt;
    }
    return problem(operand.position, "{} needs an integer here, not a float", mnemonic_.text);
  }

  Violation check_special(const Operand& operand, const OperandRule& rule) const {
    const SpecialInfo& special = info(operand.special);
    const std::string name = spelled(module_, operand);
    if (operand.suffix != nullptr || (operand.component >= 0 && !special.is_vector)) {
      return problem(operand.position, "there is no special register {}", name);
    }
    if ((!is_move() && mnemonic_.opcode != Opcode::cvt) || is_float(rule.type)) {
      return problem(operand.position, "{} cannot read {}; mov it to an integer register first",
                     mnemonic_.text, name);
    }
    // Old code reads these two kinds in fewer bits.
    const bool may_narrow = special.is_vector || operand.special == Special::gridid;
    if (is_compatible(special.type, rule.type, may_narrow || rule.may_be_wider))
      return std::nullopt;
    return mismatch(operand, special.type, fmt::format(".{}", to_string(rule.type)));
  }

  Violation check_taken_address(const Operand& operand, const OperandRule& rule) const {
    const Symbol& symbol = module_.symbols[operand.symbol];
    if (symbol.kind != SymbolKind::variable && symbol.kind != SymbolKind::function) {
      return problem(operand.position, "{} is a label, which has no value", symbol.name);
    }
    const Opcode opcode = mnemonic_.opcode;
    if ((operand.has_offset && !is_float(rule.type) && rule.type != Type::pred) ||
        symbol.kind == SymbolKind::function)
      return std::nullopt;
    if (!takes_addresses() || is_float(rule.type)) {
      return problem(operand.position,
                     "{0} is in memory; ld reads it from [{0}], and mov gives its address",
                     symbol.name);
    }
    if (opcode == Opcode::cvta && symbol.variable->space != mnemonic_.space()) {
      return problem(operand.position, "{} is in .{} memory, not .{}", symbol.name,
                     to_string(symbol.variable->space), to_string(mnemonic_.space()));
    }
    return std::nullopt;
  }

  const InstructionContext& context_;
  const Module& module_;
  const Mnemonic& mnemonic_;
};

Problem wrong_count(const InstructionContext& context) {
  std::vector<std::size_t> counts;
  for (const auto& signature : context.mnemonic().signatures) counts.push_back(signature.size());
  const std::string last = counted(counts.back(), "operand");
  counts.pop_back();
  return problem(context.instruction.position, "{} takes {}{}{}, not {}", context.mnemonic().text,
                 fmt::join(counts, ", "), counts.empty() ? "" : " or ", last,
                 context.instruction.operands.size());
}

}  // namespace

bool is_compatible(Type given, Type wanted, bool may_be_wider) {
  if (given == wanted) return true;
  // ptxas lets a pair of halves pass for a predicate, an integer or a pair of other floats.
  if (given == Type::f16x2 && (wanted == Type::pred || wanted == Type::bf16x2)) return true;
  if (given == Type::pred || wanted == Type::pred) return false;
  const bool wider = may_be_wider && bit_width(given) > bit_width(wanted);
  if (bit_width(given) != bit_width(wanted) && !wider) return false;
  if (kind_of(given) == TypeKind::bits || kind_of(wanted) == TypeKind::bits) return true;
  return is_integer(wanted) && (is_integer(given) || given == Type::f16x2);
}

bool is_undeclared(const Module& module, const Operand& operand) {
  if (operand.symbol != no_symbol &&
      module.symbols[operand.symbol].kind == SymbolKind::undeclared) {
    return true;
  }
  return std::ranges::any_of(
      operand.elements, [&module](const Operand& part) { return is_undeclared(module, part); });
}

std::string spelled(const Module& module, const Operand& operand) {
  return abridged(print(module, operand));
}

Violation check_guard(const InstructionContext& context) {
  const Operand* guard = context.instruction.guard;
  if (guard == nullptr || is_undeclared(context.module, *guard)) return std::nullopt;
  if (guard->kind == OperandKind::special && info(guard->special).type == Type::pred) {
    return std::nullopt;
  }
  if (guard->kind == OperandKind::reg &&
      context.module.symbols[guard->symbol].variable->type == Type::pred) {
    return std::nullopt;
  }
  Operand plain = *guard;
  plain.negated = false;
  return problem(guard->position, "a guard is a .pred register, and {} is not",
                 spelled(context.module, plain));
}

Violation check_operand(const InstructionContext& context, const Operand& operand,
                        const OperandRule& rule) {
  return OperandChecker(context).check(operand, rule);
}

void check_operands(const InstructionContext& context, std::vector<Problem>& problems) {
  if (context.instruction.opcode() == Opcode::wgmma && context.mnemonic().has("mma_async")) {
    if (Violation found = check_wgmma(context)) problems.push_back(std::move(*found));
  }
  if (context.mnemonic().signatures.empty()) return;
  const auto operands = context.instruction.operands;
  const auto rules = context.instruction.rules();
  if (rules.empty()) {
    if (!operands.empty() || !context.mnemonic().signatures.front().empty()) {
      problems.push_back(wrong_count(context));
    }
    return;
  }
  const OperandChecker checker(context);
  if (Violation found = check_fragments(context)) problems.push_back(std::move(*found));
  if (Violation found = check_register_count(context)) problems.push_back(std::move(*found));
  if (Violation found = check_pixel_offsets(context)) problems.push_back(std::move(*found));
  if (Violation found = check_barrier(context)) problems.push_back(std::move(*found));
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Violation found = checker.check(operands[i], rules[i]);
    if (!found) continue;
    const bool discards_address =
        operands[i].kind == OperandKind::sink && context.instruction.opcode() == Opcode::red;
    if (rules[i].lax || discards_address) found->severity = Severity::warning;
    problems.push_back(std::move(*found));
  }
}

}  // namespace wattlab::ptx
