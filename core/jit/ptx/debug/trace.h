#pragma once

#include <unordered_map>

#include "core/jit/ptx/runtime/warp.h"

namespace wattlab::jit::simt {

/// What debugged code has done in one call of a function: its registers, and where each lane is.
/// Compiled code keeps most registers nowhere, so it reports each value that it writes.
class Trace {
 public:
  struct Register {
    Row values;
    Mask written = 0;
    Mask changed = 0;
    /// When it was last written.
    std::uint64_t era = 0;
  };

  /// The frame is used for another call.
  void restart(bool keeps_registers);
  bool keeps_registers() const { return keeps_registers_; }
  /// `values` has one of `bytes` for each lane.
  void write(ptx::SymbolId symbol, int component, std::uint32_t bytes, Mask lanes,
             const std::byte* values);
  /// Null if this call has not written it.
  const Register* find(ptx::SymbolId symbol, int component) const;
  Mask changes_of(const Register& held) const { return held.era == era_ ? held.changed : 0; }
  /// Forgets what has changed.
  void start_era() { ++era_; }

  void move_to(const Site& site, Mask lanes, std::uint64_t step);
  /// Those of `lanes` that come to `site` from a line that `is_inside` denies, or round a loop.
  Mask entering(const Site& site, Mask lanes, const auto& is_inside) const {
    const auto enters = [&](const Site* from) {
      return from == nullptr || from->index >= site.index || !is_inside(from->line());
    };
    Mask found = (lanes & lanes_) != 0 && enters(site_) ? lanes & lanes_ : 0;
    for (const int lane : each(lanes & ~lanes_)) found |= enters(parked_[lane]) ? bit(lane) : 0;
    return found;
  }
  /// Of the last instruction.
  Mask lanes() const { return lanes_; }
  std::uint64_t step() const { return step_; }

 private:
  static std::uint64_t key_of(ptx::SymbolId symbol, int component) {
    return std::uint64_t{symbol} << 8 | component;
  }

  std::unordered_map<std::uint64_t, Register> registers_;
  bool keeps_registers_ = false;
  std::uint64_t era_ = 0;
  std::uint64_t first_era_ = 0;
  const Site* site_ = nullptr;
  Mask lanes_ = 0;
  std::uint64_t step_ = 0;
  /// The last instruction of each other lane.
  PerLane<const Site*> parked_{};
};

}  // namespace wattlab::jit::simt
