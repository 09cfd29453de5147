#include "core/jit/ptx/debug/trace.h"

namespace wattlab::jit::simt {
namespace {

/// Gives the lanes whose values differ.
template <typename T>
Mask blend(Row& row, Mask lanes, const std::byte* values) {
  PerLane<T> old;
  PerLane<T> fresh;
  std::memcpy(&old, &row, sizeof old);
  std::memcpy(&fresh, values, sizeof fresh);
  for (const int lane : each(~lanes)) fresh[lane] = old[lane];
  std::memcpy(&row, &fresh, sizeof fresh);
  static constexpr PerLane<Mask> bits = [] {
    PerLane<Mask> all{};
    for (int lane = 0; lane < warp_size; ++lane) all[lane] = bit(lane);
    return all;
  }();
  Mask differing = 0;
  for (int lane = 0; lane < warp_size; ++lane)
    differing |= bits[lane] & (0 - static_cast<Mask>(old[lane] != fresh[lane]));
  return differing;
}

}  // namespace

void Trace::restart(bool keeps_registers) {
  keeps_registers_ = keeps_registers;
  first_era_ = ++era_;
  lanes_ = 0;
  parked_ = {};
}

void Trace::write(ptx::SymbolId symbol, int component, std::uint32_t bytes, Mask lanes,
                  const std::byte* values) {
  Register& held = registers_[key_of(symbol, component)];
  if (held.era < first_era_) held.written = 0;
  if (std::exchange(held.era, era_) != era_) held.changed = 0;
  const auto blend_lanes = bytes == 4   ? blend<std::uint32_t>
                           : bytes == 8 ? blend<std::uint64_t>
                           : bytes == 2 ? blend<std::uint16_t>
                                        : blend<std::uint8_t>;
  held.changed |= blend_lanes(held.values, lanes, values) | (lanes & ~held.written);
  held.written |= lanes;
}

const Trace::Register* Trace::find(ptx::SymbolId symbol, int component) const {
  const auto found = registers_.find(key_of(symbol, component));
  if (found == registers_.end() || found->second.era < first_era_) return nullptr;
  return found->second.written == 0 ? nullptr : &found->second;
}

void Trace::move_to(const Site& site, Mask lanes, std::uint64_t step) {
  for (const int lane : each(lanes_ & ~lanes)) parked_[lane] = site_;
  site_ = &site;
  lanes_ = lanes;
  step_ = step;
}

}  // namespace wattlab::jit::simt
