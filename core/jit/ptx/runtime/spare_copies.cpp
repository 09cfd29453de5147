#include "core/jit/ptx/runtime/spare_copies.h"

#include <algorithm>

#include "core/ptx/destinations.h"

namespace wattlab::jit::simt {
namespace {

using Registers = std::set<ptx::SymbolId>;

bool names_any(const ptx::Operand& operand, const Registers& registers) {
  return registers.contains(operand.symbol) ||
         std::ranges::any_of(operand.elements,
                             [&](const ptx::Operand& part) { return names_any(part, registers); });
}

void add_registers(const ptx::Operand& operand, Registers& registers) {
  if (operand.kind == ptx::OperandKind::reg) registers.insert(operand.symbol);
  for (const ptx::Operand& part : operand.elements) add_registers(part, registers);
}

/// The instructions that take what `load` gives, however indirectly, or that a branch on it skips.
/// Triton does not reuse a register for an unrelated value, so their order need not be followed.
std::set<const ptx::Instruction*> dependents_of(const ptx::Instruction& load,
                                                const ptx::Module& module) {
  std::set<const ptx::Instruction*> found;
  Registers loaded;
  add_registers(load.operands.front(), loaded);
  const auto is_loaded = [&](const ptx::Operand& operand) { return names_any(operand, loaded); };
  const auto search = [&](const ptx::Function& function) {
    std::size_t skipped_until = 0;
    for (std::size_t at = 0; at < function.body.size(); ++at) {
      const auto* instruction = std::get_if<ptx::Instruction>(&function.body[at]);
      if (instruction == nullptr) continue;
      const auto operands = instruction->operands;
      const std::size_t destinations = ptx::count_destinations(*instruction);
      const bool is_guarded = instruction->guard != nullptr && is_loaded(*instruction->guard);
      if (at >= skipped_until && !is_guarded &&
          std::ranges::none_of(operands.subspan(destinations), is_loaded)) {
        continue;
      }
      found.insert(instruction);
      for (const ptx::Operand& operand : operands.first(destinations)) {
        add_registers(operand, loaded);
      }
      if (instruction->opcode() == ptx::Opcode::bra) {
        const std::size_t target = module.symbols[operands.back().symbol].statement;
        skipped_until = std::max(skipped_until, target);
      }
    }
  };
  std::size_t known = 0;
  while (std::exchange(known, loaded.size()) != loaded.size()) {
    std::ranges::for_each(module.functions, search);
  }
  return found;
}

}  // namespace

void SpareCopies::clear() {
  last_writes_.clear();
  excused_.clear();
}

bool SpareCopies::uses(const Touch& write, const Touch& read) {
  if (write.warp != read.warp || (write.lanes & read.lanes) == 0 || write.time < read.time) {
    return false;
  }
  const auto [entry, is_new] = dependents_.try_emplace(std::uint32_t{read.site});
  if (is_new) entry->second = dependents_of(*program_.sites[read.site].instruction, module_);
  return entry->second.contains(program_.sites[write.site].instruction);
}

bool SpareCopies::excuse(const Race& race) {
  const Touch& read = race.read();
  const auto is_use = [&](const auto& entry) { return uses(entry.second, read); };
  if (std::ranges::any_of(last_writes_, is_use)) return false;
  Excused& excused = excused_[key_of(read)];
  if ((read.lanes & ~excused.lanes) != 0) excused.races.push_back(race);
  excused.lanes |= read.lanes;
  return true;
}

const SpareCopies::Race* SpareCopies::note_write(const Touch& write) {
  last_writes_[key_of(write)] = write;
  for (const auto& [key, excused] : excused_) {
    if (key.first != write.warp || (excused.lanes & write.lanes) == 0) continue;
    for (const Race& race : excused.races) {
      if (uses(write, race.read())) return &race;
    }
  }
  return nullptr;
}

}  // namespace wattlab::jit::simt
