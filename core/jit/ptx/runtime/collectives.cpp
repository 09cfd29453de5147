
#include "core/jit/ptx/runtime/block.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/runtime/sanitizer.h"

namespace wattlab::jit::simt {
namespace {

std::uint32_t offer(const Warp& warp, int lane, int half = 0) {
  return warp.rows[exchange_row + half].get<std::uint32_t>(lane);
}

std::uint32_t fold(Atomic operation, bool is_signed, std::uint32_t a, std::uint32_t b) {
  const bool less = is_signed ? static_cast<std::int32_t>(a) < static_cast<std::int32_t>(b) : a < b;
  switch (operation) {
    case Atomic::min:
      return less ? a : b;
    case Atomic::max:
      return less ? b : a;
    case Atomic::bit_and:
      return a & b;
    case Atomic::bit_or:
      return a | b;
    case Atomic::bit_xor:
      return a ^ b;
    default:
      return a + b;
  }
}

}  // namespace

void shuffle(Warp& warp, const Site& /*site*/, Mask /*lanes*/, std::uint64_t /*scalar*/) {
  Row& row = warp.rows[0];
  for (int lane = 0; lane < warp_size; ++lane) {
    row.set(lane, offer(warp, row.get<std::uint32_t>(lane) % warp_size));
  }
}

void match_lanes(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  for (const int lane : each(lanes)) {
    Mask same = 0;
    for (const int other : each(warp.rows[0].get<Mask>(lane))) {
      if (offer(warp, other) != offer(warp, lane)) continue;
      if (site.size == 4 || offer(warp, other, 1) == offer(warp, lane, 1)) same |= bit(other);
    }
    warp.rows[0].set(lane, same);
  }
}

void reduce_lanes(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  const bool is_signed = ptx::is_signed(site.mnemonic().type());
  Mask folded = 0;
  std::uint32_t total = 0;
  for (const int lane : each(lanes)) {
    const Mask members = warp.rows[0].get<Mask>(lane) | bit(lane);
    if (members != folded) {
      folded = members;
      total = offer(warp, lane);
      for (const int other : each(members & ~bit(lane))) {
        total = fold(static_cast<Atomic>(site.variant), is_signed, total, offer(warp, other));
      }
    }
    warp.rows[0].set(lane, total);
  }
}

void note_warp_sync(Warp& warp, const Site& /*site*/, Mask /*lanes*/, std::uint64_t /*scalar*/) {
  warp.block->sanitizer()->ordering().sync_lanes(warp, warp.present);
}

void note_absent_lanes(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  SanitizerState& state = warp.block->sanitizer()->state();
  if (lanes == 0 || !state.warned.insert(site.variant).second) return;
  const int lane = first_lane(lanes);
  const std::string what = fmt::format(
      "shuffles from lane {}, which has exited or is outside the mask; it gets 0 here, and an "
      "undefined value on a GPU",
      warp.rows[0].get<std::uint32_t>(lane));
  state.warnings.push_back(
      warp.block->diagnose(warp, lane, site.instruction->position, what, Severity::warning));
}

}  // namespace wattlab::jit::simt
