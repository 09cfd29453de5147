// Registers that are read although nothing gives them a value. The order of instructions plays no
// part, so one pass finds them, and a write on any path is enough.

#include <algorithm>
#include <array>
#include <unordered_set>

#include "core/ptx/checker/checker.h"
#include "core/ptx/destinations.h"

namespace wattlab::ptx {
namespace {

struct Use {
  const Operand* first_read = nullptr;
  bool written = false;
  /// Written from its own value, as a sum is.
  bool updated = false;
};

/// Not `xor` or `sub`, which clear a register, nor those that replace some of its bits.
bool accumulates(const Instruction& instruction) {
  constexpr std::array opcodes{Opcode::add, Opcode::fma, Opcode::mad, Opcode::max, Opcode::min};
  if (std::ranges::count(opcodes, instruction.opcode()) == 0) return false;
  const auto operands = instruction.operands;
  return std::ranges::count(operands.subspan(1), operands[0].symbol, &Operand::symbol) > 0;
}

class Uses {
 public:
  explicit Uses(const Module& module) : uses_(module.symbols.size()) {}

  const Use& of(SymbolId symbol) const { return uses_[symbol]; }

  void add(const Instruction& instruction) {
    if (instruction.guard != nullptr) read(*instruction.guard);
    const std::size_t destinations = count_destinations(instruction);
    for (const Operand& source : instruction.operands.subspan(destinations)) read(source);
    for (const Operand& destination : instruction.operands.first(destinations)) {
      write(destination, accumulates(instruction));
    }
  }

 private:
  void read(const Operand& operand) {
    if (operand.symbol != no_symbol && uses_[operand.symbol].first_read == nullptr) {
      uses_[operand.symbol].first_read = &operand;
    }
    for (const Operand& part : operand.elements) read(part);
  }

  void write(const Operand& operand, bool from_itself) {
    if (operand.symbol != no_symbol) {
      Use& use = uses_[operand.symbol];
      (from_itself ? use.updated : use.written) = true;
    }
    for (const Operand& part : operand.elements) write(part, false);
  }

  std::vector<Use> uses_;
};

}  // namespace

std::vector<Problem> find_unwritten_registers(const Module& module) {
  Uses uses(module);
  std::unordered_set<const Variable*> parameters;
  for (const Function& function : module.functions) {
    parameters.insert(function.parameters.begin(), function.parameters.end());
    for (const Statement& statement : function.body) {
      if (const auto* instruction = std::get_if<Instruction>(&statement)) uses.add(*instruction);
    }
  }
  std::vector<Problem> problems;
  for (SymbolId id = 0; id < module.symbols.size(); ++id) {
    const Symbol& symbol = module.symbols[id];
    const Use& use = uses.of(id);
    if (symbol.kind != SymbolKind::reg || use.first_read == nullptr || use.written ||
        parameters.contains(symbol.variable)) {
      continue;
    }
    problems.push_back({use.first_read->position,
                        fmt::format("{} is {}", symbol.name,
                                    use.updated ? "updated but never given a first value"
                                                : "read but never written"),
                        Severity::warning});
  }
  return problems;
}

}  // namespace wattlab::ptx
