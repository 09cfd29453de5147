#include "core/jit/ptx/runtime/ordering.h"

namespace wattlab::jit::simt {
namespace {

void join(PerLane<Time>& into, const PerLane<Time>& from) {
  for (int i = 0; i < warp_size; ++i) into[i] = std::max(into[i], from[i]);
}

PerLane<Time> horizon_of(const Reach& reach) {
  PerLane<Time> horizon;
  horizon.fill(reach.all);
  for (const int lane : each(reach.lanes)) horizon[lane] = std::max(reach.all, reach.some);
  return horizon;
}

}  // namespace

void Publication::extend(Time through, Time now) {
  if (through <= through_) return;
  earlier_ = through_;
  through_ = through;
  at_ = now;
}

void Reach::join(const Reach& other) {
  all = std::max(all, other.all);
  if (other.some <= all) return;
  lanes = (some > all ? lanes : 0) | other.lanes;
  some = std::max(some, other.some);
}

void VectorClock::join(const VectorClock& other) {
  for (std::size_t i = 0; i < warps.size(); ++i) warps[i].join(other.warps[i]);
  for (std::size_t i = 0; i < fenced.size(); ++i) fenced[i] = std::max(fenced[i], other.fenced[i]);
  heard = std::max(heard, other.heard);
}

Ordering::Ordering(Timeline& timeline, const Launch& launch)
    : timeline_(timeline),
      block_warps_(launch.block_warps()),
      warps_(std::size_t{launch.cluster_blocks()} * block_warps_),
      slots_(warps_.size() + (launch.program.uses_mbarriers ? carriers : 0)),
      has_proxies_(launch.program.is_async),
      barriers_(std::size_t{launch.cluster_blocks()} * cluster_barrier, new_clock()),
      cluster_open_(new_clock()),
      cluster_closed_(new_clock()) {
  for (VectorClock& known : warps_) known = new_clock();
}

VectorClock Ordering::new_clock() const {
  return {std::vector<Reach>(slots_), std::vector<Time>(has_proxies_ ? warps_.size() : 0)};
}

void Ordering::start_cluster(std::uint64_t index) {
  first_warp_ = index * slots_;
  settled_ = timeline_.now;
  // The horizons that the last block left all lie before `settled_`.
  for (Knowledge& known : warps_) {
    if (known.heard != 0) known.heard_by_lane = {};
    known.heard_by_all = known.heard = 0;
  }
  for (VectorClock& meeting : barriers_) meeting.heard = 0;
  cluster_open_.heard = 0;
}

Mask Ordering::concurrent(const Warp& warp, int lane, const Touch& touch) const {
  if (is_settled(touch)) return 0;
  const Knowledge& known = warps_[warp.slot];
  Mask rest = touch.lanes;
  if (is_in_block(touch)) {
    const Reach& reach = known.warps[touch.warp - first_warp_];
    if (touch.time <= reach.all) return 0;
    if (touch.time <= reach.some) rest &= ~reach.lanes;
  }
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
  const auto block = timeline_.blocks.find(cluster_of(touch));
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
  Knowledge& known = warps_[warp.slot];
  known.warps[warp.slot].all = timeline_.now;
  (barrier == cluster_barrier ? cluster_open_
                              : barriers_[warp.cluster_rank * cluster_barrier + barrier])
      .join(known);
}

void Ordering::depart(std::uint32_t rank, std::uint32_t barrier, std::uint32_t warps,
                      bool everyone) {
  VectorClock& meeting = barriers_[rank * cluster_barrier + barrier];
  const bool settles = everyone && warps_.size() == block_warps_;
  if (settles) {
    settled_ = timeline_.now;
  } else if (everyone) {
    // For the warps that have exited.
    for (Reach& reach : std::span(meeting.warps).subspan(rank * block_warps_, block_warps_)) {
      reach.all = timeline_.now;
    }
  }
  for (const int index : each(warps)) {
    Knowledge& known = warps_[rank * block_warps_ + index];
    if (!settles || has_proxies_) known.join(meeting);
    known.heard_by_all = known.heard = meeting.heard;
  }
}

void Ordering::arrive_for_exited(std::span<const Warp> warps) {
  for (const Warp& warp : warps) {
    if (warp.alive == 0) arrive(warp, cluster_barrier);
  }
}

void Ordering::release(const Warp& warp, int lane, VectorClock& into) const {
  const Knowledge& known = warps_[warp.slot];
  into.join(known);
  const Time together = std::max(known.warps[warp.slot].all, settled_);
  Mask lanes = bit(lane);
  for (int other = 0; other < warp_size; ++other) {
    if (known.lanes[lane][other] > together) lanes |= bit(other);
  }
  into.warps[warp.slot].join({together, timeline_.now, lanes});
}

void Ordering::acquire(const Warp& warp, const VectorClock& from) {
  Knowledge& known = warps_[warp.slot];
  known.join(from);
  known.heard_by_all = std::max(known.heard_by_all, from.heard);
}

void Ordering::carry(Touch& touch, std::uint32_t carrier) const {
  touch.warp = first_warp_ + warps_.size() + carrier;
  touch.lanes = 1;
}

void Ordering::note_carried(VectorClock& clock, std::uint32_t carrier) const {
  clock.warps[warps_.size() + carrier].all = timeline_.now;
}

void Ordering::follow_carrier(const Warp& warp, std::uint32_t carrier) {
  note_carried(warps_[warp.slot], carrier);
}

void Ordering::fence_proxy(const Warp& warp) {
  Knowledge& known = warps_[warp.slot];
  for (std::size_t other = 0; other < known.fenced.size(); ++other) {
    const Reach& reach = known.warps[other];
    // A thread that has heard a flag may know of any store before it.
    known.fenced[other] =
        other == warp.slot
            ? timeline_.now
            : std::max({known.fenced[other], reach.all, reach.some, settled_, known.heard});
  }
}

void Ordering::sync_lanes(const Warp& warp, Mask lanes) {
  Knowledge& known = warps_[warp.slot];
  if (lanes == warp.alive) {
    known.warps[warp.slot].all = timeline_.now;
    known.heard_by_all = known.heard;
    return;
  }
  Horizon shared{};
  Time heard = 0;
  for (const int lane : each(lanes)) {
    join(shared, known.lanes[lane]);
    heard = std::max(heard, known.heard_by_lane[lane]);
  }
  for (const int lane : each(lanes)) shared[lane] = timeline_.now;
  for (const int lane : each(lanes)) {
    known.lanes[lane] = shared;
    known.heard_by_lane[lane] = heard;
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
  const Knowledge& known = warps_[warp.slot];
  for (std::uint32_t other = 0; other < warps_.size(); ++other) {
    const Reach& reach = known.warps[other];
    if (other == warp.slot || std::max(reach.all, reach.some) <= settled_) continue;
    publish(other, horizon_of(reach), scope);
  }
  Horizon horizon = horizon_of(known.warps[warp.slot]);
  Time heard = 0;
  for (const int lane : each(lanes)) {
    join(horizon, known.lanes[lane]);
    horizon[lane] = now;
    heard = std::max(heard, known.heard_by(lane));
  }
  publish(warp.slot, horizon, scope);
  if (scope == Scope::block) return;
  Timeline::OfBlock& block = timeline_.blocks[first_warp_ / slots_];
  block.settled.extend(settled_, now);
  block.relayed.extend(heard, now);
}

void Ordering::hear(const Warp& warp, int lane, Time written) {
  Knowledge& known = warps_[warp.slot];
  known.heard_by_lane[lane] = std::max(known.heard_by_lane[lane], written);
  known.heard = std::max(known.heard, written);
}

}  // namespace wattlab::jit::simt
