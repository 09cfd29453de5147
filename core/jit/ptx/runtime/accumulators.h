#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "core/jit/ptx/runtime/warp.h"

namespace wattlab::jit::simt {

/// For the sanitizer, the registers of wgmma: its accumulators, and A if that is not in memory.
/// They need a `wgmma.fence` after an ordinary write, and are in flight until `wgmma.wait_group`.
/// Compilers `mov` them about freely and leave it to ptxas to make those moves nothing, so a `mov`
/// is no use of its source, and its destination takes on the source's state.
class Accumulators {
 public:
  explicit Accumulators(std::size_t warps) : warps_(warps) {}

  void clear();
  /// Before an instruction that names a register which may be in flight.
  void check(Warp& warp, const Site& site, int lane);
  void fence(const Warp& warp);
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
  /// Compilers move arithmetic down past a fence, so one covers all writes up to the next wait.
  enum class Fence : std::uint8_t { none_yet, holds, spent };
  struct OfWarp {
    std::uint32_t committed = 0;
    Fence fence = Fence::none_yet;
    std::unordered_map<ptx::SymbolId, Flight> sums;
    std::unordered_map<ptx::SymbolId, Flight> factors;
    /// The ordinary instruction that wrote each register since the fence was spent.
    std::unordered_map<ptx::SymbolId, const ptx::Instruction*> unfenced;
  };

  void check_sums(Warp& warp, const ptx::Instruction& instruction, int lane);
  void start_product(Warp& warp, const ptx::Instruction& wgmma, int lane);
  void check_write(Warp& warp, const ptx::Instruction& instruction, int lane);

  std::vector<OfWarp> warps_;
};

/// Calls `visit` with each register in an operand.
template <typename Visit>
void visit_registers(const ptx::Operand& operand, const Visit& visit) {
  if (operand.kind == ptx::OperandKind::reg) visit(operand.symbol);
  for (const ptx::Operand& part : operand.elements) visit_registers(part, visit);
}

}  // namespace wattlab::jit::simt
