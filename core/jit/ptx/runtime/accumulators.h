#pragma once

#include <unordered_map>
#include <vector>

#include "core/jit/ptx/runtime/warp.h"

namespace wattlab::jit::simt {

/// For the sanitizer, the registers that a wgmma writes and no `wgmma.wait_group` has waited for.
/// Compilers `mov` them about freely and leave it to ptxas to make those moves nothing, so a `mov`
/// is no use of its source, and its destination is then in flight too.
class Accumulators {
 public:
  explicit Accumulators(std::size_t warps) : warps_(warps) {}

  void clear();
  /// Before an instruction that names a register which may be in flight.
  void check(Warp& warp, const Site& site, int lane);
  void commit(const Warp& warp) { ++warps_[warp.slot].committed; }
  void wait(const Warp& warp, std::uint32_t pending);

 private:
  struct Flight {
    const ptx::Instruction* wgmma = nullptr;
    /// The groups that were committed before it.
    std::uint32_t group = 0;
    /// A `mov` has given the value a second register, so to overwrite this one loses nothing.
    bool is_copied = false;
  };
  struct OfWarp {
    std::uint32_t committed = 0;
    std::unordered_map<ptx::SymbolId, Flight> registers;
  };

  std::vector<OfWarp> warps_;
};

/// Calls `visit` with each register in an operand.
template <typename Visit>
void visit_registers(const ptx::Operand& operand, const Visit& visit) {
  if (operand.kind == ptx::OperandKind::reg) visit(operand.symbol);
  for (const ptx::Operand& part : operand.elements) visit_registers(part, visit);
}

}  // namespace wattlab::jit::simt
