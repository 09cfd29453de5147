#include "core/jit/ptx/runtime/sanitizer.h"

#include <algorithm>

#include "core/jit/ptx/debug/debugger.h"
#include "core/jit/ptx/runtime/helpers.h"

namespace wattlab::jit::simt {
namespace {

/// Many threads may set a flag, as long as they agree on the value.
bool repeats_value(const Access& access, const Touch& touch, const Touch& before) {
  const Site& site = access.site;
  if (access.changes_nothing) return true;
  if (access.intent != Intent::write || access.bytes != site.size * site.count) return false;
  const int lane = first_lane(touch.lanes);
  for (std::uint32_t i = 0; i < site.count; ++i) {
    const auto& row = access.values[i].bytes;
    // What other lanes write with this instruction is not yet in memory.
    const std::byte* present = before.time == touch.time
                                   ? &row[first_lane(before.lanes) * site.size]
                                   : access.host[lane] + i * site.size;
    if (std::memcmp(&row[lane * site.size], present, site.size) != 0) return false;
  }
  return true;
}

bool is_coalesced(const Access& access) {
  if (access.global != all_lanes || access.bytes != 4) return false;
  std::uint64_t strays = access.addresses[0] % GlobalShadow::line_bytes;
  for (std::uint64_t lane = 1; lane < warp_size; ++lane) {
    strays |= access.addresses[lane] ^ (access.addresses[0] + 4 * lane);
  }
  return strays == 0;
}

Touch with_lanes(Touch touch, Mask lanes) {
  touch.lanes = lanes;
  return touch;
}

}  // namespace

void SanitizerState::start_launch() {
  timeline.warps.clear();
  timeline.blocks.clear();
  global.clear();
  global_proxy_fence = 0;
  steps = 0;
  unwritten_reads.clear();
  journal = {};
  printed = 0;
}

Sanitizer::Sanitizer(const Launch& launch, SanitizerState& state)
    : launch_(launch),
      state_(state),
      ordering_(state.timeline, launch),
      in_flight_(launch, *this),
      accumulators_(launch.program.is_async ? launch.cluster_blocks() * launch.block_warps() : 0),
      shared_reach_(launch.program.shared_reach()),
      has_one_block_(launch.cluster_blocks() == 1),
      grain_shift_(std::countr_zero(launch.program.shared_grain)),
      shared_storage_((launch.cluster_blocks() * shared_reach_ >> grain_shift_) * sizeof(Cell)),
      shared_(reinterpret_cast<Cell*>(shared_storage_.data())),
      fenced_(std::size_t{launch.cluster_blocks()} * launch.block_warps()) {
  if (launch.triton_module != nullptr) spare_copies_.emplace(*launch.triton_module, launch.program);
}

void Sanitizer::start_cluster(std::uint64_t index) {
  ordering_.start_cluster(index);
  in_flight_.clear();
  accumulators_.clear();
  block_start_ = ordering_.settled();
  map_fence_ = 0;
  std::ranges::fill(fenced_, 0);
  early_read_.reset();
  if (spare_copies_) spare_copies_->clear();
  written_.clear();
  for (const Extent& extent : launch_.program.shared) {
    written_.push_back({extent.offset, extent.offset});
  }
  settle();
}

void Sanitizer::settle() {
  deferred_.clear();
  if (!std::exchange(written_since_barrier_, false)) return;
  const std::uint64_t grain = launch_.program.shared_grain;
  for (std::size_t i = 0; i < written_.size(); ++i) {
    auto& [start, end] = written_[i];
    while (end + grain <= start + launch_.program.shared[i].size &&
           shared_[end >> grain_shift_].written() > block_start_) {
      end += grain;
    }
  }
}

Touch Sanitizer::new_touch(const Warp& warp, const Site& site, Mask lanes) {
  return {.time = ++state_.timeline.now,
          .site = site.index,
          .ordered = site.ordered ? 1U : 0,
          .warp = ordering_.id_of(warp),
          .lanes = lanes};
}

bool Sanitizer::defer_read(const Warp& warp, const Site& site, Mask lanes, std::uint64_t base) {
  constexpr std::size_t max_deferred_reads = 1 << 14;
  if (written_since_barrier_ || !in_flight_.is_empty() || deferred_.size() == max_deferred_reads)
    return false;
  for (const auto& [start, end] : written_) {
    if (base + site.low < start || base + site.high > end) continue;
    deferred_.push_back({new_touch(warp, site, lanes), base});
    return true;
  }
  return false;
}

void Sanitizer::mark_deferred_reads() {
  for (const auto& [touch, base] : deferred_) {
    const Site& site = site_of(touch);
    for (const int lane : each(touch.lanes)) {
      for (std::uint32_t at = 0; at < site.size * site.count; at += launch_.program.shared_grain) {
        Cell& cell = shared_[(base + site.offsets[lane] + at) >> grain_shift_];
        cell.note_read(with_lanes(touch, bit(lane)), cell.earlier_read.time <= ordering_.settled());
      }
    }
  }
  deferred_.clear();
}

/// The usual case for a cell: a plain access, with nothing since the last barrier to race with.
/// Accesses up to `since` do not count.
[[gnu::always_inline]] inline bool Sanitizer::note_uncontended(Intent intent, const Touch& touch,
                                                               Cell& cell, Time since) const {
  const auto is_past = [&](const Touch& other) {
    return other.time <= since || ordering_.is_settled(other);
  };
  if (touch.ordered != 0 || !is_past(cell.write) || !is_past(cell.update)) return false;
  if (intent == Intent::read) {
    cell.note_read(touch, is_past(cell.earlier_read));
    return true;
  }
  if (!is_past(cell.read) || !is_past(cell.earlier_read)) return false;
  cell.write = touch;
  cell.update = {};
  return true;
}

bool Sanitizer::check(Warp& warp, const Access& access) {
  if ((access.shared | access.global) == 0) return true;
  if ((!in_flight_.is_empty() && !in_flight_.admits(warp, access)) || !check_cells(warp, access)) {
    return false;
  }
  // Only cp.async moves its data through the rows, and it starts here.
  if (access.site.is_async && access.site.size != 0) {
    std::vector<Span> spans;
    for (const int lane : each(access.shared)) {
      spans.push_back({access.addresses[lane], access.bytes, lane, access.intent});
    }
    in_flight_.start(warp, access.site, Queue::copies, std::move(spans));
  }
  return true;
}

bool Sanitizer::check_cells(Warp& warp, const Access& access) {
  Touch touch = new_touch(warp, access.site, access.lanes);
  Mask& fenced = fenced_[warp.slot];
  touch.flag = access.intent == Intent::write && (access.lanes & ~fenced) == 0 ? 1 : 0;
  fenced &= ~access.lanes;
  if (spare_copies_ && access.intent != Intent::read) {
    if (const SpareCopies::Race* race = spare_copies_->note_write(touch)) {
      report_race(*race->warp, race->touch, race->what, race->other, race->other_wrote);
      return false;
    }
  }
  if (access.intent != Intent::read && launch_.program.shared_bytes() != 0) {
    for (const int lane : each(access.global)) {
      const std::uint64_t address = access.addresses[lane];
      state_.journal.note(warp.regions[address >> slot_shift], address & offset_mask);
    }
  }
  if (access.global != 0 && !note_coalesced(access, touch)) {
    for (const int lane : each(access.global)) {
      const Touch own = with_lanes(touch, bit(lane));
      for (Cell& cell : state_.global.cells(access.addresses[lane], access.bytes)) {
        if (note_uncontended(access.intent, own, cell, 0)) continue;
        if (!check_cell(warp, access, own, cell)) return false;
      }
    }
  }
  if (access.shared == 0) return true;
  if (access.intent != Intent::read) {
    mark_deferred_reads();
    written_since_barrier_ = true;
  }
  const bool simple =
      has_one_block_ && access.intent == Intent::read && access.bytes == 1U << grain_shift_;
  for (const int lane : each(simple ? note_settled_reads(access, touch) : access.shared)) {
    if (!check_shared(warp, access, with_lanes(touch, bit(lane)))) return false;
  }
  return true;
}

/// The usual case in global memory: a warp has a whole line, and nothing else has lately.
bool Sanitizer::note_coalesced(const Access& access, const Touch& touch) {
  if (access.site.ordered || !is_coalesced(access)) return false;
  Cell* cell = state_.global.coalesced(access.addresses[0]);
  const auto precedes = [&](const Touch& other) {
    return other.warp == touch.warp || ordering_.is_settled(other);
  };
  if (cell == nullptr || !precedes(cell->write)) return false;
  if (access.intent == Intent::read) {
    cell->note_read(touch, ordering_.is_settled(cell->earlier_read));
    return true;
  }
  if (!precedes(cell->read) || !precedes(cell->earlier_read)) return false;
  cell->write = touch;
  return true;
}

/// The usual case in shared memory: what is read was written before the last barrier. Gives the
/// other lanes.
Mask Sanitizer::note_settled_reads(const Access& access, Touch touch) {
  const Time start = block_start_;
  const Time settled = ordering_.settled();
  const int shift = grain_shift_;
  Cell* cells = shared_;
  Mask rest = access.shared;
  for (; rest != 0; rest &= rest - 1) {
    const int lane = first_lane(rest);
    Cell& cell = cells[(access.addresses[lane] & offset_mask) >> shift];
    if (cell.written() - start - 1 >= settled - start) break;
    touch.lanes = bit(lane);
    cell.note_read(touch, cell.earlier_read.time <= settled);
  }
  return rest;
}

/// For the one lane of `touch`.
inline bool Sanitizer::check_shared(Warp& warp, const Access& access, Touch touch) {
  const std::uint64_t address = access.addresses[first_lane(touch.lanes)];
  const std::uint64_t offset = offset_in_cluster(warp, address);
  const bool reads =
      access.intent != Intent::write && address % remote_window >= launch_.program.reserved_shared;
  for (std::uint32_t at = 0; at < access.bytes; at += launch_.program.shared_grain) {
    Cell& cell = shared_[(offset + at) >> grain_shift_];
    if (reads && cell.written() <= block_start_) note_unwritten(warp, access, touch, cell);
    if (note_uncontended(access.intent, touch, cell, ordering_.settled())) continue;
    if (!check_cell(warp, access, touch, cell)) return false;
  }
  return true;
}

void Sanitizer::note_unwritten(Warp& warp, const Access& access, Touch touch, const Cell& cell) {
  constexpr std::size_t max_named_lines = 4;
  // That has a fault of its own, which names mbarrier.init.
  if (access.site.instruction->opcode() == ptx::Opcode::mbarrier) return;
  const int lane = first_lane(touch.lanes);
  if (!early_read_) {
    early_read_ = {&warp, &cell, touch, describe(warp, access, lane)};
    Debugger::remember(warp, &cell);
  }
  Diagnostics& reads = state_.unwritten_reads;
  const Position position = access.site.instruction->position;
  const auto is_here = [&](const Diagnostic& read) {
    return read.location.position.line == position.line;
  };
  if (reads.size() == max_named_lines || std::ranges::any_of(reads, is_here)) return;
  reads.push_back(warp.block->diagnose(
      warp, lane, position, describe(warp, access, lane) + ", which nothing has written"));
}

/// The lanes of `other` that race with the one of `touch`, given that one of the two writes.
inline Mask Sanitizer::rivals(const Warp& warp, const Touch& touch, const Touch& other,
                              Time since) const {
  if (other.time <= since) return 0;
  if (touch.ordered != 0 && (other.ordered != 0 || other.flag != 0)) return 0;
  if (touch.flag != 0 && other.ordered != 0) return 0;
  return ordering_.concurrent(warp, first_lane(touch.lanes), other);
}

/// A plain load may look at what an atomic is about to settle, as in a compare-and-swap loop or in
/// `if (x < *least) atomicMin(least, x)`. To read a sum while it grows is still a race.
bool Sanitizer::is_peek(const Touch& read, const Touch& update) const {
  const Site& site = site_of(update);
  const ptx::Opcode opcode = site.instruction->opcode();
  if (opcode != ptx::Opcode::atom && opcode != ptx::Opcode::red) return false;
  const auto operation = static_cast<Atomic>(site.variant);
  return site_of(read).precedes_atomic && operation != Atomic::add && operation != Atomic::up &&
         operation != Atomic::down;
}

bool Sanitizer::check_cell(Warp& warp, const Access& access, Touch touch, Cell& cell) {
  const int lane = first_lane(touch.lanes);
  const bool shared = (access.shared & touch.lanes) != 0;
  const Time since = shared ? ordering_.settled() : 0;
  const auto report = [&](const Touch& other, Mask lanes, bool wrote) {
    if (early_read_ && early_read_->touch.site == other.site && shared && access.site.is_async &&
        cell.written() <= block_start_) {
      // A buffer that was never filled is not being refilled: its reader came too soon.
      Debugger::blame(warp, early_read_->cell);
      const std::string_view name = operation_name(access.site);
      early_read_->warp->block->fault(
          *early_read_->warp, first_lane(early_read_->touch.lanes),
          site_of(other).instruction->position,
          fmt::format("{} before the wait for the {} that writes them, which had not yet started",
                      early_read_->what, name),
          {warp.block->diagnose(warp, lane, access.site.instruction->position,
                                fmt::format("starts the {} here", name), Severity::note)});
    } else if (early_read_ && early_read_->cell == &cell && early_read_->touch.time == other.time &&
               (early_read_->touch.lanes & lanes) != 0) {
      Debugger::blame(warp, &cell);
      report_race(*early_read_->warp, early_read_->touch, early_read_->what, touch, true);
    } else {
      report_race(warp, touch, describe(warp, access, lane), with_lanes(other, lanes), wrote);
    }
    return false;
  };
  if (access.site.acquires) {
    // A store that a thread waits for has proved to be a signal.
    if (cell.write.flag != 0) cell.write.ordered = 1;
    const Time signalled = cell.write.ordered != 0 ? cell.written() : Time{cell.update.time};
    if (signalled > since) ordering_.hear(warp, lane, signalled);
  }
  const auto is_spare_copy = [&](const Touch& other, Mask lanes, bool wrote) {
    if (!spare_copies_ || shared || !ordering_.is_in_block(other)) return false;
    const Touch& read = wrote ? touch : other;
    const Touch& write = wrote ? other : touch;
    const auto is_writers = [&](const Touch& own) {
      return own.site == read.site && own.warp == write.warp && (own.lanes & write.lanes) != 0;
    };
    return (is_writers(cell.read) || is_writers(cell.earlier_read)) &&
           spare_copies_->excuse(
               {&warp, touch, describe(warp, access, lane), with_lanes(other, lanes), wrote});
  };
  const Mask writers = rivals(warp, touch, cell.write, since);
  const Mask updaters = rivals(warp, touch, cell.update, since);
  if (access.intent == Intent::read) {
    if (writers != 0 && is_spare_copy(cell.write, writers, true)) return true;
    // Lanes that wrote together wrote one value, so to follow any of them is enough.
    if (writers != 0 && writers == cell.write.lanes) return report(cell.write, writers, true);
    if (updaters != 0 && !is_peek(touch, cell.update)) return report(cell.update, updaters, true);
    cell.note_read(touch,
                   cell.earlier_read.time <= since || ordering_.is_settled(cell.earlier_read));
    return true;
  }
  if (writers != 0 && !repeats_value(access, touch, cell.write)) {
    return report(cell.write, writers, true);
  }
  if (updaters != 0 && !repeats_value(access, touch, cell.update)) {
    return report(cell.update, updaters, true);
  }
  // To repeat a rival's value shows the readers nothing that the rival did not.
  for (const Touch* read : {&cell.read, &cell.earlier_read}) {
    const Mask readers = writers != 0 ? 0 : rivals(warp, touch, *read, since);
    if (readers != 0 && !is_peek(*read, touch) && !is_spare_copy(*read, readers, false))
      return report(*read, readers, false);
  }
  Touch& last = touch.ordered != 0 ? cell.update : cell.write;
  last = with_lanes(touch, last.time == touch.time ? last.lanes | touch.lanes : touch.lanes);
  if (touch.ordered == 0) cell.update = {};
  return true;
}

std::string Sanitizer::thread_of(const Warp& warp, const Touch& touch) const {
  const std::uint32_t slot = ordering_.slot_of(touch);
  const std::uint32_t warps = launch_.block_warps();
  const std::string thread =
      warp.block->thread_name(slot % warps * warp_size + first_lane(touch.lanes));
  const std::uint64_t block = block_index(launch_.shape, ordering_.cluster_of(touch), slot / warps);
  return block == warp.block->index() ? thread : thread + " of " + warp.block->block_name(block);
}

void Sanitizer::report_race(Warp& warp, const Touch& touch, std::string_view what,
                            const Touch& other, bool wrote) const {
  const Site& site = site_of(other);
  const bool is_carried = ordering_.slot_of(other) >= fenced_.size();
  std::string rival = is_carried ? "" : thread_of(warp, other);
  if (site.is_async) {
    rival = fmt::format("a {}{}{}", operation_name(site), is_carried ? "" : " of ", rival);
  }
  std::string_view why = other.warp == touch.warp ? "no barrier or bar.warp.sync lies between them"
                                                  : "no barrier lies between them";
  if (!ordering_.is_in_block(other)) {
    why = "blocks run in any order, so they need atomics, or a fence and then an atomic flag";
  } else if (!wrote && (site.is_async || site_of(touch).is_async)) {
    why =
        "the buffer is refilled while still in use; a barrier or an mbarrier must follow the "
        "last read";
  } else if (is_carried) {
    why = "this thread has not waited on its mbarrier";
  } else if (site.is_async) {
    why = "only that thread's wait ends it, and a barrier must follow the wait";
  }
  const Diagnostic note{{launch_.path, site.instruction->position},
                        Severity::note,
                        fmt::format("{} {} it here", rival, wrote ? "writes" : "reads")};
  warp.block->fault(
      warp, first_lane(touch.lanes), site_of(touch).instruction->position,
      fmt::format("{} in a race with a {} by {}: {}", what, wrote ? "write" : "read", rival, why),
      {note});
}

void Sanitizer::depart(std::uint32_t rank, std::uint32_t barrier, std::uint32_t warps,
                       bool everyone) {
  ordering_.depart(rank, barrier, warps, everyone);
  if (everyone && has_one_block_) settle();
}

void Sanitizer::fence(const Warp& warp, Mask lanes, Scope scope) {
  if (lanes == 0) return;
  ordering_.fence(warp, lanes, scope);
  fenced_[warp.slot] |= lanes;
}

}  // namespace wattlab::jit::simt
