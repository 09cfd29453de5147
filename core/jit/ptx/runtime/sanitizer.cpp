#include "core/jit/ptx/runtime/sanitizer.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/jit/ptx/runtime/builtins.h"

namespace wattlab::jit::simt {
namespace {

void join(PerLane<std::uint64_t>& into, const PerLane<std::uint64_t>& from) {
  for (int i = 0; i < warp_size; ++i) into[i] = std::max(into[i], from[i]);
}

/// Many threads may set a flag, as long as they agree on the value.
bool leaves_unchanged(const Warp& warp, const Access& access, int lane) {
  const Site& site = access.site;
  if (access.intent != Intent::write || access.bytes != site.size * site.count) return false;
  for (std::uint32_t i = 0; i < site.count; ++i) {
    const std::byte* value = &warp.rows[i].bytes[lane * site.size];
    const std::byte* present = access.host[lane] + i * site.size;
    for (const int other : each(access.shared & (bit(lane) - 1))) {
      if (access.host[other] == access.host[lane]) present = &warp.rows[i].bytes[other * site.size];
    }
    if (std::memcmp(value, present, site.size) != 0) return false;
  }
  return true;
}

bool check_heap(Warp& warp, const Access& access, int lane, Heap& heap) {
  const std::uint64_t address = access.addresses[lane];
  const std::optional<DeviceRange> block = heap.block_at(address);
  if (block && address - block->address + access.bytes <= block->size) return true;
  const std::string why =
      block ? fmt::format("out of bounds: that is offset {} of a block of {} from malloc",
                          address - block->address, counted(block->size, "byte"))
            : "which has been freed, or was never given by malloc";
  warp.block->fault(warp, lane, access.site.instruction->position,
                    fmt::format("{}, {}", describe(warp, access, lane), why));
  return false;
}

}  // namespace

Sanitizer::Sanitizer(const Launch& launch, std::size_t warps)
    : launch_(launch),
      grain_shift_(std::countr_zero(launch.program.shared_grain)),
      cells_(launch.program.shared_reach() >> grain_shift_),
      orders_(warps) {}

void Sanitizer::start_block() {
  block_start_ = now_;
  written_.clear();
  for (const Extent& extent : launch_.program.shared)
    written_.push_back({extent.offset, extent.offset});
  settle();
}

void Sanitizer::settle() {
  settled_ = now_;
  deferred_.clear();
  for (WarpOrder& order : orders_) order.polled = 0;
  if (!std::exchange(written_since_barrier_, false)) return;
  const std::uint64_t grain = launch_.program.shared_grain;
  for (std::size_t i = 0; i < written_.size(); ++i) {
    auto& [start, end] = written_[i];
    while (end + grain <= start + launch_.program.shared[i].size &&
           cells_[end >> grain_shift_].write.time() > block_start_) {
      end += grain;
    }
  }
}

bool Sanitizer::defer_read(const Warp& warp, const Site& site, Mask lanes, std::uint64_t base) {
  constexpr std::size_t max_deferred_reads = 1 << 14;
  if (written_since_barrier_ || deferred_.size() == max_deferred_reads) return false;
  for (const auto& [start, end] : written_) {
    if (base + site.low < start || base + site.high > end) continue;
    deferred_.push_back(
        {{++now_ << Touch::time_shift | warp.index * warp_size, &site}, lanes, base});
    return true;
  }
  return false;
}

void Sanitizer::mark_deferred_reads() {
  for (const auto& [touch, lanes, base] : deferred_) {
    const Site& site = *touch.site;
    for (const int lane : each(lanes)) {
      for (std::uint32_t at = 0; at < site.size * site.count; at += launch_.program.shared_grain) {
        cells_[(base + site.offsets[lane] + at) >> grain_shift_].note_read(
            {touch.bits | lane, &site}, settled_);
      }
    }
  }
  deferred_.clear();
}

bool Sanitizer::check_bounds(Warp& warp, const Access& access) const {
  std::uint64_t start = 0;
  std::uint64_t room = 0;
  for (const int lane : each(access.lanes)) {
    const std::uint64_t address = access.addresses[lane];
    if (address - start < room) continue;
    if (launch_.heap != nullptr && launch_.heap->contains(address)) {
      if (check_heap(warp, access, lane, *launch_.heap)) continue;
      return false;
    }
    const Place place = place_of(warp, address);
    if (place.holds(access.bytes)) {
      start = address - place.offset;
      room = place.extent->size - access.bytes + 1;
      continue;
    }
    // Beyond a frame's variables is what alloca gave.
    const Frame* frame = warp.frame;
    const std::uint64_t offset = address & offset_mask;
    while (frame->caller != nullptr && offset < frame->local_base) frame = frame->caller;
    if ((access.local & bit(lane)) != 0 && offset + access.bytes <= frame->local_top &&
        offset >= frame->local_base + frame->routine->local_bytes) {
      continue;
    }
    report_stray(warp, access, lane);
    return false;
  }
  return true;
}

bool Sanitizer::check(Warp& warp, const Access& access) {
  if (!check_bounds(warp, access)) return false;
  if (access.site.ordered && access.intent != Intent::write)
    orders_[warp.index].polled |= access.lanes;
  if (access.shared == 0) return true;
  if (access.intent != Intent::read) {
    mark_deferred_reads();
    written_since_barrier_ = true;
  }
  ++now_;
  const std::uint32_t grain = 1U << grain_shift_;
  const bool simple = access.intent == Intent::read && access.bytes == grain;
  for (const int lane : each(simple ? note_settled_reads(warp, access) : access.shared)) {
    const std::uint64_t offset = access.addresses[lane] & offset_mask;
    for (std::uint32_t at = 0; at < access.bytes; at += grain) {
      if (!check_cell(warp, access, lane, offset + at)) return false;
    }
  }
  return true;
}

/// The usual case: what is read was written before the last barrier. Gives the other lanes.
Mask Sanitizer::note_settled_reads(const Warp& warp, const Access& access) {
  const std::uint64_t stamp = now_ << Touch::time_shift | warp.index * warp_size;
  const Time start = block_start_;
  const Time settled = settled_;
  const int shift = grain_shift_;
  Cell* cells = cells_.data();
  Mask rest = access.shared;
  for (; rest != 0; rest &= rest - 1) {
    const int lane = first_lane(rest);
    Cell& cell = cells[(access.addresses[lane] & offset_mask) >> shift];
    if (cell.write.time() - start - 1 >= settled - start) break;
    cell.note_read({stamp | lane, &access.site}, settled);
  }
  return rest;
}

bool Sanitizer::check_cell(Warp& warp, const Access& access, int lane, std::uint64_t offset) {
  Cell& cell = cells_[offset >> grain_shift_];
  const Touch touch{now_ << Touch::time_shift | (warp.index * warp_size + lane), &access.site};
  if (early_read_) {
    if (access.intent == Intent::read || offset != early_read_->offset) return true;
    if (!races(warp, access, lane, early_read_->touch)) return !report_unwritten();
    const EarlyRead read = *std::exchange(early_read_, {});
    report_race(*read.warp, read.lane, *read.touch.site, read.what, touch, true);
    return false;
  }
  if (access.intent != Intent::write && cell.write.time() <= block_start_) {
    early_read_ = {&warp, lane, offset, touch, describe(warp, access, lane)};
    return true;
  }
  const auto report = [&](const Touch& other, bool wrote) {
    report_race(warp, lane, access.site, describe(warp, access, lane), other, wrote);
    return false;
  };
  if (races(warp, access, lane, cell.write) && !leaves_unchanged(warp, access, lane)) {
    return report(cell.write, true);
  }
  if (access.intent == Intent::read) {
    cell.note_read(touch, settled_);
    return true;
  }
  if (races(warp, access, lane, cell.read)) return report(cell.read, false);
  if (races(warp, access, lane, cell.earlier_read)) return report(cell.earlier_read, false);
  cell.write = touch;
  return true;
}

bool Sanitizer::report_unwritten() {
  if (!early_read_) return false;
  const EarlyRead read = *std::exchange(early_read_, {});
  read.warp->block->fault(*read.warp, read.lane, read.touch.site->instruction->position,
                          read.what + ", which nothing has written");
  return true;
}

inline bool Sanitizer::races(const Warp& warp, const Access& access, int lane,
                             const Touch& other) const {
  if (other.time() <= settled_ || (access.site.ordered && other.site->ordered)) return false;
  const WarpOrder& order = orders_[warp.index];
  const std::uint32_t other_warp = other.thread() / warp_size;
  const auto other_lane = static_cast<int>(other.thread() % warp_size);
  if (other.time() <= order.warps[other_warp]) return false;
  if (other_warp != warp.index) return true;
  return other_lane != lane && other.time() > order.lanes[lane][other_lane];
}

void Sanitizer::report_race(Warp& warp, int lane, const Site& site, std::string_view what,
                            const Touch& other, bool wrote) const {
  const std::string thread = warp.block->thread_name(other.thread());
  const bool same_warp = other.thread() / warp_size == warp.index;
  const Diagnostic note{{launch_.path, other.site->instruction->position},
                        Severity::note,
                        fmt::format("{} {} it here", thread, wrote ? "writes" : "reads")};
  warp.block->fault(warp, lane, site.instruction->position,
                    fmt::format("{} in a race with a {} by {}: no {} lies between them", what,
                                wrote ? "write" : "read", thread,
                                same_warp ? "barrier or bar.warp.sync" : "barrier"),
                    {note});
}

void Sanitizer::arrive(const Warp& warp, std::uint32_t barrier) {
  Horizon& known = orders_[warp.index].warps;
  known[warp.index] = now_;
  join(barriers_[barrier], known);
}

void Sanitizer::depart(std::uint32_t barrier, std::uint32_t warps, bool everyone) {
  if (everyone) {
    report_unwritten();
    return settle();
  }
  for (const int index : each(warps)) join(orders_[index].warps, barriers_[barrier]);
}

void Sanitizer::sync_lanes(const Warp& warp, Mask lanes) {
  WarpOrder& order = orders_[warp.index];
  if (lanes == warp.alive) {
    order.warps[warp.index] = now_;
    return;
  }
  Horizon known{};
  for (const int lane : each(lanes)) join(known, order.lanes[lane]);
  for (const int lane : each(lanes)) known[lane] = now_;
  for (const int lane : each(lanes)) order.lanes[lane] = known;
}

void Sanitizer::fence(const Warp& warp, Mask lanes) {
  if (lanes == 0) return;
  WarpOrder& order = orders_[warp.index];
  // Every fence publishes; it shows what others published only to a thread that has looked.
  const Mask looked = lanes & order.polled;
  for (const int lane : each(looked)) join(order.lanes[lane], order.fenced_lanes);
  for (const int lane : each(lanes)) order.fenced_lanes[lane] = now_;
  join(fenced_, order.warps);
  if (looked != 0) {
    const Time own = order.warps[warp.index];
    order.warps = fenced_;
    order.warps[warp.index] = own;
  }
  fenced_[warp.index] = now_;
}

}  // namespace wattlab::jit::simt
