#include "core/jit/ptx/runtime/accumulators.h"

#include <optional>

#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/runtime/sanitizer.h"
#include "core/ptx/destinations.h"

namespace wattlab::jit::simt {

void Accumulators::clear() {
  for (OfWarp& own : warps_) {
    own.committed = 0;
    own.registers.clear();
  }
}

void Accumulators::wait(const Warp& warp, std::uint32_t pending) {
  OfWarp& own = warps_[warp.slot];
  std::erase_if(own.registers,
                [&](const auto& entry) { return own.committed - entry.second.group > pending; });
}

void Accumulators::check(Warp& warp, const Site& site, int lane) {
  OfWarp& own = warps_[warp.slot];
  const ptx::Instruction& instruction = *site.instruction;
  const bool is_wgmma = instruction.opcode() == ptx::Opcode::wgmma;
  if (own.registers.empty() && !is_wgmma) return;
  const auto report = [&](std::string_view verb, const Flight& flight) {
    warp.block->fault(
        warp, lane, instruction.position,
        fmt::format("{} an accumulator of a wgmma that is still running: wgmma.commit_group and "
                    "wgmma.wait_group must come first",
                    verb),
        {warp.block->diagnose(warp, lane, flight.wgmma->position, "starts the wgmma here",
                              Severity::note)});
  };

  const std::size_t destinations = ptx::count_destinations(instruction);
  std::optional<Flight> result;
  if (is_wgmma) result = {&instruction, own.committed};
  for (const ptx::Operand& source : instruction.operands.subspan(destinations)) {
    visit_registers(source, [&](ptx::SymbolId symbol) {
      const auto found = own.registers.find(symbol);
      if (found == own.registers.end()) return;
      if (instruction.opcode() != ptx::Opcode::mov) return report("reads", found->second);
      found->second.is_copied = true;
      result = found->second;
    });
  }
  for (const ptx::Operand& destination : instruction.operands.first(destinations)) {
    visit_registers(destination, [&](ptx::SymbolId symbol) {
      if (result) {
        own.registers[symbol] = *result;
      } else if (const auto old = own.registers.extract(symbol); old && !old.mapped().is_copied) {
        report("overwrites", old.mapped());
      }
    });
  }
}

void check_accumulators(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  if (lanes != 0) warp.block->sanitizer()->accumulators().check(warp, site, first_lane(lanes));
}

}  // namespace wattlab::jit::simt
