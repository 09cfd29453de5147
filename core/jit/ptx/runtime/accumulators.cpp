#include "core/jit/ptx/runtime/accumulators.h"

#include <algorithm>
#include <optional>

#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/runtime/sanitizer.h"
#include "core/ptx/destinations.h"

namespace wattlab::jit::simt {
namespace {

void report_too_soon(Warp& warp, int lane, const ptx::Instruction& instruction,
                     std::string_view action, const ptx::Instruction& wgmma) {
  warp.block->fault(
      warp, lane, instruction.position,
      fmt::format("{} of a wgmma that is still running: wgmma.commit_group and wgmma.wait_group "
                  "must come first",
                  action),
      {warp.block->diagnose(warp, lane, wgmma.position, "starts the wgmma here", Severity::note)});
}

}  // namespace

void Accumulators::clear() { std::ranges::fill(warps_, OfWarp{}); }

void Accumulators::fence(const Warp& warp) {
  OfWarp& own = warps_[warp.slot];
  own.fence = Fence::holds;
  own.unfenced.clear();
}

void Accumulators::wait(const Warp& warp, std::uint32_t pending) {
  OfWarp& own = warps_[warp.slot];
  const auto is_over = [&](const auto& entry) {
    return own.committed - entry.second.group > pending;
  };
  std::erase_if(own.sums, is_over);
  std::erase_if(own.factors, is_over);
  if (own.fence == Fence::holds) own.fence = Fence::spent;
}

void Accumulators::check(Warp& warp, const Site& site, int lane) {
  const ptx::Instruction& instruction = *site.instruction;
  check_sums(warp, instruction, lane);
  if (instruction.opcode() == ptx::Opcode::wgmma) {
    start_product(warp, instruction, lane);
  } else {
    check_write(warp, instruction, lane);
  }
}

void Accumulators::check_sums(Warp& warp, const ptx::Instruction& instruction, int lane) {
  OfWarp& own = warps_[warp.slot];
  const bool is_wgmma = instruction.opcode() == ptx::Opcode::wgmma;
  if (own.sums.empty() && !is_wgmma) return;

  const std::size_t destinations = ptx::count_destinations(instruction);
  std::optional<Flight> result;
  if (is_wgmma) result = {&instruction, own.committed};
  for (const ptx::Operand& source : instruction.operands.subspan(destinations)) {
    visit_registers(source, [&](ptx::SymbolId symbol) {
      const auto found = own.sums.find(symbol);
      if (found == own.sums.end()) return;
      if (instruction.opcode() != ptx::Opcode::mov) {
        return report_too_soon(warp, lane, instruction, "reads an accumulator",
                               *found->second.wgmma);
      }
      found->second.is_copied = true;
      result = found->second;
    });
  }
  for (const ptx::Operand& destination : instruction.operands.first(destinations)) {
    visit_registers(destination, [&](ptx::SymbolId symbol) {
      if (result) {
        own.sums[symbol] = *result;
      } else if (const auto old = own.sums.extract(symbol); old && !old.mapped().is_copied) {
        report_too_soon(warp, lane, instruction, "overwrites an accumulator", *old.mapped().wgmma);
      }
    });
  }
}

void Accumulators::start_product(Warp& warp, const ptx::Instruction& wgmma, int lane) {
  OfWarp& own = warps_[warp.slot];
  if (own.fence == Fence::none_yet) {
    return warp.block->fault(warp, lane, wgmma.position,
                             "starts its first wgmma with no wgmma.fence before it");
  }
  const ptx::Instruction* writer = nullptr;
  const auto find_writer = [&](ptx::SymbolId symbol) {
    if (const auto found = own.unfenced.find(symbol); found != own.unfenced.end()) {
      writer = found->second;
    }
  };
  visit_registers(wgmma.operands[0], find_writer);
  for (const ptx::Operand& part : wgmma.operands[1].elements) {
    visit_registers(part, [&](ptx::SymbolId symbol) {
      find_writer(symbol);
      // A compiler's loop reuses the names of A's registers, and leaves their timing to ptxas.
      if (!warp.block->launch().is_from_a_compiler) own.factors[symbol] = {&wgmma, own.committed};
    });
  }
  if (writer == nullptr) return;
  warp.block->fault(
      warp, lane, wgmma.position,
      "starts a wgmma with no wgmma.fence since an ordinary write to one of its registers",
      {warp.block->diagnose(warp, lane, writer->position, "writes it here", Severity::note)});
}

void Accumulators::check_write(Warp& warp, const ptx::Instruction& instruction, int lane) {
  OfWarp& own = warps_[warp.slot];
  if (own.factors.empty() && own.fence != Fence::spent) return;
  const ptx::Instruction* writer = own.fence == Fence::spent ? &instruction : nullptr;
  if (writer != nullptr && instruction.opcode() == ptx::Opcode::mov) {
    visit_registers(instruction.operands[1], [&](ptx::SymbolId symbol) {
      if (writer == &instruction) writer = nullptr;
      if (const auto found = own.unfenced.find(symbol); found != own.unfenced.end()) {
        writer = found->second;
      }
    });
  }
  for (const ptx::Operand& destination :
       instruction.operands.first(ptx::count_destinations(instruction))) {
    visit_registers(destination, [&](ptx::SymbolId symbol) {
      if (const auto found = own.factors.find(symbol); found != own.factors.end()) {
        report_too_soon(warp, lane, instruction, "overwrites a register of the factor A",
                        *found->second.wgmma);
      }
      if (writer != nullptr) {
        own.unfenced[symbol] = writer;
      } else {
        own.unfenced.erase(symbol);
      }
    });
  }
}

void check_accumulators(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  if (lanes == 0) return;
  Accumulators& accumulators = warp.block->sanitizer()->accumulators();
  if (site.instruction->opcode() == ptx::Opcode::wgmma && site.mnemonic().has("fence")) {
    accumulators.fence(warp);
  } else {
    accumulators.check(warp, site, first_lane(lanes));
  }
}

}  // namespace wattlab::jit::simt
