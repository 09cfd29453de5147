#include "core/jit/ptx/debug/warp_state.h"

#include <map>
#include <set>

namespace wattlab::jit::simt {
namespace {

using ptx::Type;
using ptx::TypeKind;

constexpr std::size_t max_registers = 50'000;

void for_each_instruction(const ptx::Function& function, const auto& visit) {
  for (const ptx::Statement& statement : function.body) {
    if (const auto* instruction = std::get_if<ptx::Instruction>(&statement)) visit(*instruction);
  }
}

void for_each_register(const ptx::Module& module, const ptx::Operand& operand, const auto& visit) {
  if (operand.symbol != ptx::no_symbol &&
      module.symbols[operand.symbol].kind == ptx::SymbolKind::reg)
    visit(operand.symbol);
  for (const ptx::Operand& element : operand.elements) for_each_register(module, element, visit);
}

/// Compilers declare registers as bits, whatever they hold. Their uses tell more.
class RegisterTypes {
 public:
  RegisterTypes(const ptx::Module& module, const ptx::Function& function) : module_(module) {
    std::vector<std::pair<ptx::SymbolId, ptx::SymbolId>> copies;
    for_each_instruction(function, [&](const ptx::Instruction& instruction) {
      const std::span<const ptx::Operand> operands = instruction.operands;
      const std::span<const ptx::OperandRule> rules = instruction.rules();
      for (std::size_t i = 0; i < rules.size(); ++i) {
        if (operands[i].kind == ptx::OperandKind::address) continue;
        for_each_register(module, operands[i], [&](ptx::SymbolId id) { use(id, rules[i].type); });
      }
      const ptx::Opcode opcode = instruction.opcode();
      const bool moves =
          opcode == ptx::Opcode::mov || opcode == ptx::Opcode::shfl || opcode == ptx::Opcode::selp;
      if (!moves || operands[1].kind != ptx::OperandKind::reg) return;
      for_each_register(module, operands[0],
                        [&](ptx::SymbolId id) { copies.emplace_back(id, operands[1].symbol); });
    });
    for (const auto& [to, from] : copies) use(to, of(from));
    for (const auto& [to, from] : copies) use(from, of(to));
  }

  Type of(ptx::SymbolId id) const {
    const auto found = uses_.find(id);
    return found == uses_.end() ? module_.symbols[id].variable->type : found->second;
  }

 private:
  void use(ptx::SymbolId id, Type type) {
    const auto rank = [](Type one) { return is_float(one) ? 2 : is_signed(one) ? 1 : 0; };
    const Type declared = module_.symbols[id].variable->type;
    if (kind_of(declared) == TypeKind::bits && bit_width(type) == bit_width(declared) &&
        rank(type) > rank(of(id))) {
      uses_[id] = type;
    }
  }

  const ptx::Module& module_;
  std::unordered_map<ptx::SymbolId, Type> uses_;
};

struct Format {
  ElementType type = ElementType::u8;
  bool is_pair = false;
};

Format format_of(Type type) {
  if (type == Type::pred) return {ElementType::boolean};
  if (type == Type::tf32) return {ElementType::f32};
  std::string name(to_string(type));
  const bool is_pair = name.ends_with("x2");
  if (is_pair) name.resize(name.size() - 2);
  if (is_signed(type)) name[0] = 'i';
  if (const auto known = parse_element_type(name)) return {*known, is_pair};
  const int bits = std::clamp(bit_width(type), 8, 64);
  return {parse_element_type(fmt::format("u{}", bits)).value_or(ElementType::u32)};
}

void read_lanes(const Trace& trace, const Trace::Register& from, WarpRegister& into) {
  const std::size_t bytes = size_of(into.type) * (into.is_pair ? 2 : 1);
  into.bits.resize(warp_size);
  for (const int lane : each(from.written))
    std::memcpy(&into.bits[lane], &from.values.bytes[lane * bytes], bytes);
  into.written = from.written;
  into.changed = trace.changes_of(from);
}

/// The type that most of the entry's accesses to shared memory have.
ElementType usual_shared_type(const ptx::Module& module, const ptx::Function& entry) {
  const RegisterTypes types(module, entry);
  std::map<ElementType, int> counts{{ElementType::u32, 0}};
  for_each_instruction(entry, [&](const ptx::Instruction& instruction) {
    // The factors of a product are most of what such a kernel keeps there.
    constexpr int factor_weight = 64;
    if (instruction.opcode() == ptx::Opcode::mma || instruction.mnemonic->has("mma_async"))
      counts[format_of(instruction.mnemonic->type(1)).type] += factor_weight;
    const bool stores = instruction.opcode() == ptx::Opcode::st;
    if (instruction.mnemonic->space() != ptx::Space::shared) return;
    if (!stores && instruction.opcode() != ptx::Opcode::ld) return;
    const Type moved = instruction.mnemonic->type();
    for_each_register(module, instruction.operands[stores ? 1 : 0], [&](ptx::SymbolId id) {
      const Type held = types.of(id);
      ++counts[format_of(bit_width(held) == bit_width(moved) ? held : moved).type];
    });
  });
  return std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })
      ->first;
}

}  // namespace

std::vector<WarpRegister> read_registers(const ptx::Module& module, int function,
                                         const Trace& trace, int line) {
  const ptx::Function& owner = module.functions[function];
  const RegisterTypes types(module, owner);
  // In the order in which the text first names them.
  std::vector<ptx::SymbolId> symbols;
  std::set<ptx::SymbolId> seen;
  std::set<ptx::SymbolId> operands;
  for_each_instruction(owner, [&](const ptx::Instruction& instruction) {
    const auto add = [&](ptx::SymbolId id) {
      if (seen.insert(id).second) symbols.push_back(id);
      if (instruction.position.line == line) operands.insert(id);
    };
    if (instruction.guard != nullptr) for_each_register(module, *instruction.guard, add);
    for (const ptx::Operand& operand : instruction.operands)
      for_each_register(module, operand, add);
  });

  std::vector<WarpRegister> registers;
  std::map<std::string_view, int> namesakes;
  for (const ptx::SymbolId id : symbols) {
    const ptx::Symbol& symbol = module.symbols[id];
    const bool is_operand = operands.contains(id);
    if (registers.size() >= max_registers && !is_operand) continue;
    // Nested scopes may each declare the same name.
    const int copy = ++namesakes[symbol.name];
    const bool is_wide = symbol.variable->type == Type::b128;
    const int parts = is_wide ? 2 : symbol.variable->lanes;
    const auto [type, is_pair] = format_of(types.of(id));
    for (int part = 0; part < parts; ++part) {
      WarpRegister held{std::string(symbol.name), type, is_pair};
      if (copy > 1) held.name += fmt::format("#{}", copy);
      if (is_wide) {
        held.name += part == 0 ? ".lo" : ".hi";
      } else if (parts > 1) {
        held.name += parts <= 4 ? fmt::format(".{}", "xyzw"[part]) : fmt::format(".{}", part);
      }
      held.is_operand = is_operand;
      if (const Trace::Register* from = trace.find(id, part)) read_lanes(trace, *from, held);
      registers.push_back(std::move(held));
    }
  }
  return registers;
}

std::vector<SharedVariable> read_shared(const ptx::Module& module, const CompiledEntry& program,
                                        const Warp& warp) {
  const ElementType usual = usual_shared_type(module, module.functions[program.entry]);
  std::vector<SharedVariable> variables;
  for (const Extent& extent : program.shared) {
    if (extent.size == 0 || extent.offset < program.reserved_shared) continue;
    const auto symbol = std::ranges::find_if(module.symbols, [&](const ptx::Symbol& one) {
      return one.name == extent.name && one.variable != nullptr &&
             one.variable->space == ptx::Space::shared;
    });
    const Type declared = symbol == module.symbols.end() ? Type::b8 : symbol->variable->type;
    SharedVariable& variable = variables.emplace_back(
        SharedVariable{extent.name, format_of(declared).type,
                       std::vector<std::uint32_t>(round_up(extent.size, 4) / 4), extent.size});
    const bool is_untyped = declared == Type::b8 || (kind_of(declared) == TypeKind::bits &&
                                                     size_of(declared) == size_of(usual));
    if (is_untyped && extent.size % size_of(usual) == 0) variable.type = usual;
    std::memcpy(variable.words.data(), warp.shared + extent.offset, extent.size);
  }
  return variables;
}

}  // namespace wattlab::jit::simt
