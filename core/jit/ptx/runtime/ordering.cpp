#include "core/jit/ptx/runtime/ordering.h"

namespace wattlab::jit::simt {
namespace {

void join(PerLane<Time>& into, const PerLane<Time>& from) {
  for (int i = 0; i < warp_size; ++i) into[i] = std::max(into[i], from[i]);
}

}  // namespace

void Publication::extend(Time through, Time now) {
  if (through <= through_) return;
  earlier_ = through_;
  through_ = through;
  at_ = now;
}

void Ordering::start_block(std::uint64_t index) {
  first_warp_ = index * warps_.size();
  settled_ = timeline_.now;
  // The horizons that the last block left all lie before `settled_`.
  for (Knowledge& known : warps_) {
    if (known.heard_by_any != 0) known.heard = {};
    known.heard_by_all = known.heard_by_any = 0;
  }
  for (Meeting& meeting : barriers_) meeting.heard = 0;
}

Mask Ordering::concurrent(const Warp& warp, int lane, const Touch& touch) const {
  if (is_settled(touch)) return 0;
  const Knowledge& known = warps_[warp.index];
  Mask rest = touch.lanes;
  if (is_in_block(touch) && touch.time <= known.warps[touch.warp - first_warp_]) return 0;
  if (touch.warp == id_of(warp)) {
    rest &= ~bit(lane);
    for (const int other : each(rest)) {
      if (touch.time <= known.lanes[lane][other]) rest &= ~bit(other);
    }
  }
  const Time heard = known.heard_by(lane);
  if (rest == 0 || heard < touch.time) return rest;
  // A signal needs no fence of its own: the last block may reset the counter that elected it.
  return touch.ordered != 0 ? 0 : rest & ~published(touch, rest, heard);
}

Mask Ordering::published(const Touch& touch, Mask lanes, Time heard) const {
  Time relayed = 0;
  const auto block = timeline_.blocks.find(touch.warp / warps_.size());
  if (block != timeline_.blocks.end()) {
    const Timeline::OfBlock& shown = block->second;
    if (shown.settled.covers(touch.time, heard)) return lanes;
    if (shown.relayed.covers(touch.time, heard)) relayed = shown.relayed.through();
  }
  const auto warp = timeline_.warps.find(touch.warp);
  if (warp == timeline_.warps.end()) return 0;
  const Time heard_in_block = is_in_block(touch) ? heard : relayed;
  Mask found = 0;
  for (const int lane : each(lanes)) {
    if (warp->second.to_grid[lane].covers(touch.time, heard) ||
        (heard_in_block != 0 && warp->second.to_block[lane].covers(touch.time, heard_in_block))) {
      found |= bit(lane);
    }
  }
  return found;
}

void Ordering::arrive(const Warp& warp, std::uint32_t barrier) {
  Knowledge& known = warps_[warp.index];
  Meeting& meeting = barriers_[barrier];
  known.warps[warp.index] = timeline_.now;
  join(meeting.warps, known.warps);
  meeting.heard = std::max(meeting.heard, known.heard_by_any);
}

void Ordering::depart(std::uint32_t barrier, std::uint32_t warps, bool everyone) {
  const Meeting& meeting = barriers_[barrier];
  if (everyone) settled_ = timeline_.now;
  for (const int index : each(warps)) {
    Knowledge& known = warps_[index];
    if (!everyone) join(known.warps, meeting.warps);
    known.heard_by_all = known.heard_by_any = meeting.heard;
  }
}

void Ordering::sync_lanes(const Warp& warp, Mask lanes) {
  Knowledge& known = warps_[warp.index];
  if (lanes == warp.alive) {
    known.warps[warp.index] = timeline_.now;
    known.heard_by_all = known.heard_by_any;
    return;
  }
  Horizon shared{};
  Time heard = 0;
  for (const int lane : each(lanes)) {
    join(shared, known.lanes[lane]);
    heard = std::max(heard, known.heard[lane]);
  }
  for (const int lane : each(lanes)) shared[lane] = timeline_.now;
  for (const int lane : each(lanes)) {
    known.lanes[lane] = shared;
    known.heard[lane] = heard;
  }
}

void Ordering::publish(std::uint32_t warp, const Horizon& lanes, Scope scope) {
  Timeline::OfWarp& shown = timeline_.warps[first_warp_ + warp];
  for (int lane = 0; lane < warp_size; ++lane) {
    shown.to_block[lane].extend(lanes[lane], timeline_.now);
    if (scope == Scope::grid) shown.to_grid[lane].extend(lanes[lane], timeline_.now);
  }
}

void Ordering::fence(const Warp& warp, Mask lanes, Scope scope) {
  const Time now = ++timeline_.now;
  const Knowledge& known = warps_[warp.index];
  Horizon horizon{};
  for (std::uint32_t other = 0; other < warps_.size(); ++other) {
    if (other == warp.index || known.warps[other] <= settled_) continue;
    horizon.fill(known.warps[other]);
    publish(other, horizon, scope);
  }
  horizon.fill(known.warps[warp.index]);
  Time heard = 0;
  for (const int lane : each(lanes)) {
    join(horizon, known.lanes[lane]);
    horizon[lane] = now;
    heard = std::max(heard, known.heard_by(lane));
  }
  publish(warp.index, horizon, scope);
  if (scope == Scope::block) return;
  Timeline::OfBlock& block = timeline_.blocks[first_warp_ / warps_.size()];
  block.settled.extend(settled_, now);
  block.relayed.extend(heard, now);
}

void Ordering::hear(const Warp& warp, int lane, Time written) {
  Knowledge& known = warps_[warp.index];
  known.heard[lane] = std::max(known.heard[lane], written);
  known.heard_by_any = std::max(known.heard_by_any, written);
}

}  // namespace wattlab::jit::simt
