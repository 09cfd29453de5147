// How the threads of a Block wait for each other.

#include <algorithm>
#include <set>

#include "core/jit/ptx/runtime/cluster.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/runtime/sanitizer.h"

namespace wattlab::jit::simt {
namespace {

void leave_barrier(Warp& warp) {
  for (const Waiter& waiter : warp.waiting) make_ready(warp, waiter.group);
  warp.waiting.clear();
  warp.at_barrier = 0;
  warp.barrier_votes = 0;
}

std::string describe(const Warp& warp, const Waiter& waiter) {
  if (waiter.stop->party == Party::cluster) return "at the cluster's barrier";
  if (waiter.stop->party == Party::warpgroup) return "for the rest of its warpgroup";
  if (waiter.stop->kind != StopKind::warp_sync) return fmt::format("at barrier {}", waiter.barrier);
  return fmt::format("for the lanes {:#010x}", warp.awaited[first_lane(waiter.group.lanes)]);
}

}  // namespace

void Block::wait_for_lanes(Warp& warp, const Group& group, const Stop& stop) {
  for (const int lane : each(group.lanes)) {
    warp.awaited[lane] = warp.rows[0].get<Mask>(lane);
    for (int half = 0; half < 2; ++half) {
      warp.offered[half][lane] = warp.rows[exchange_row + half].get<std::uint32_t>(lane);
    }
  }
  warp.at_warp_sync |= group.lanes;
  warp.waiting.push_back({group, &stop});
}

bool Block::release_lanes(Warp& warp) {
  Mask released = 0;
  for (const int lane : each(warp.at_warp_sync)) {
    Mask alike = 0;
    for (const int other : each(warp.at_warp_sync)) {
      if (warp.awaited[other] == warp.awaited[lane]) alike |= bit(other);
    }
    if ((warp.awaited[lane] & warp.alive & ~alike) == 0) released |= bit(lane);
  }
  if (released == 0) return false;
  // Partners may be at different instructions, and the first to go on may offer again.
  warp.received = warp.offered;
  warp.at_warp_sync &= ~released;
  for (Waiter& waiter : warp.waiting) {
    Group& group = waiter.group;
    if ((group.lanes & released) == 0) continue;
    make_ready(warp, {group.frame, group.block, group.lanes & released, released});
    group.lanes &= ~released;
  }
  std::erase_if(warp.waiting, [](const Waiter& waiter) { return waiter.group.lanes == 0; });
  return true;
}

void Block::wait_at_barrier(Warp& warp, const Group& group, const Stop& stop) {
  if (stop.party != Party::block) {
    warp.barrier = stop.party == Party::cluster ? cluster_barrier
                                                : barrier_count + warp.index / warpgroup_size;
  } else if (warp.barrier >= barrier_count || warp.barrier_threads % warp_size != 0) {
    return fault(warp, first_lane(group.lanes), stop.position,
                 fmt::format("waits for {} threads at barrier {}; barriers are 0 to {} and count "
                             "in multiples of {}",
                             warp.barrier_threads, warp.barrier, barrier_count - 1, warp_size));
  }
  warp.at_barrier |= group.lanes;
  warp.barrier_votes |= warp.taken & group.lanes;
  warp.waiting.push_back({{group.frame, group.block, group.lanes}, &stop, warp.barrier});
}

void Block::arrive(Warp& warp) {
  for (const Waiter& waiter : warp.waiting) {
    if (waiter.barrier != warp.barrier) return;
  }
  const bool goes_on = warp.waiting.front().stop->kind == StopKind::arrive;
  if (warp.barrier == cluster_barrier) {
    // Cluster::run sees to the rest.
    if (!goes_on) return;
    ++warp.cluster_arrivals;
    if (sanitizer_ != nullptr) sanitizer_->ordering().arrive(warp, cluster_barrier);
    return leave_barrier(warp);
  }
  Barrier& barrier = barriers_[warp.barrier];
  open_barriers_ |= bit(warp.barrier);
  barrier.threads = warp.barrier_threads;
  ++barrier.arrivals;
  if (warp.barrier_votes != 0) barrier.votes_for += std::popcount(warp.barrier_votes);
  if (warp.barrier_votes != warp.alive) barrier.dissent = true;
  if (sanitizer_) sanitizer_->ordering().arrive(warp, warp.barrier);
  if (goes_on) {
    leave_barrier(warp);
  } else {
    barrier.blocked |= bit(warp.index);
  }
  complete_if_due(barrier);
}

bool Block::has_arrived(std::uint32_t phase) const {
  return std::ranges::all_of(warps_, [phase](const Warp& warp) {
    return warp.alive == 0 || warp.cluster_arrivals > phase;
  });
}

bool Block::wake(std::uint32_t phases) {
  bool woke = false;
  for (Warp& warp : warps_) {
    if (warp.cluster_waits >= phases || warp.alive == 0 || warp.at_barrier != warp.alive ||
        std::ranges::count(warp.waiting, cluster_barrier, &Waiter::barrier) !=
            std::ssize(warp.waiting)) {
      continue;
    }
    ++warp.cluster_waits;
    if (sanitizer_ != nullptr) sanitizer_->ordering().depart_cluster(warp);
    leave_barrier(warp);
    woke = true;
  }
  return woke;
}

bool Block::is_due(const Barrier& barrier, std::uint32_t id) const {
  if (id >= barrier_count) {
    return std::ranges::all_of(warps_, [&](const Warp& warp) {
      return warp.index / warpgroup_size != id - barrier_count || warp.alive == 0 ||
             (barrier.blocked & bit(static_cast<int>(warp.index))) != 0;
    });
  }
  // A count of the whole block is met by all that are left of it.
  const bool wants_all = barrier.threads == 0 || barrier.threads == warps_.size() * warp_size;
  return barrier.arrivals >= (wants_all ? live_warps_ : barrier.threads / warp_size);
}

void Block::complete_if_due(Barrier& barrier) {
  const auto id = static_cast<int>(&barrier - barriers_.data());
  if (!is_due(barrier, id)) return;
  if (sanitizer_) {
    const bool everyone = static_cast<std::uint32_t>(std::popcount(barrier.blocked)) == live_warps_;
    check_alignment(barrier.blocked);
    sanitizer_->depart(warps_.front().cluster_rank, id, barrier.blocked, everyone);
  }
  for (const int index : each(barrier.blocked)) {
    Warp& warp = warps_[index];
    warp.votes_for = barrier.votes_for;
    warp.dissent = barrier.dissent ? 1 : 0;
    leave_barrier(warp);
  }
  barrier = {};
  open_barriers_ &= ~bit(id);
}

void note_bypass(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  if (lanes != 0) warp.block->bypass(warp, lanes, *site.instruction);
}

void Block::bypass(const Warp& warp, Mask lanes, const ptx::Instruction& barrier) {
  std::vector<std::uint32_t>& counts = bypasses_[&barrier];
  counts.resize(warps_.size() * warp_size);
  for (const int lane : each(lanes)) ++counts[warp.index * warp_size + lane];
}

// A thread that merely returned has gone round the barrier no more often than one that waits.
std::optional<std::uint32_t> Block::exited_past(const ptx::Instruction& barrier,
                                                std::uint32_t waiter) const {
  const auto found = bypasses_.find(&barrier);
  if (found == bypasses_.end()) return std::nullopt;
  for (const Warp& warp : warps_) {
    for (const int lane : each(warp.launched & ~warp.alive)) {
      const std::uint32_t thread = warp.index * warp_size + lane;
      if (found->second[thread] > found->second[waiter]) return thread;
    }
  }
  return std::nullopt;
}

void Block::report_divergence(Position position, std::uint32_t thread, std::string_view what,
                              Diagnostics notes) {
  fault(warps_[thread / warp_size], static_cast<int>(thread % warp_size), position,
        fmt::format("{}; a GPU may hang or go wrong at a divergent barrier", what),
        std::move(notes));
}

void Block::check_alignment(std::uint32_t blocked) {
  struct Arrival {
    const Stop* stop = nullptr;
    std::uint32_t thread = 0;
  };
  Arrival in_block;
  for (const int index : each(blocked)) {
    Arrival in_warp;
    for (const Waiter& waiter : warps_[index].waiting) {
      const Stop& stop = *waiter.stop;
      if (stop.aligned_barrier == nullptr) continue;
      const std::uint32_t thread = index * warp_size + first_lane(waiter.group.lanes);
      // With a count, warps may meet from different instructions, as producers and consumers do.
      Arrival& first = stop.is_common ? in_block : in_warp;
      if (first.stop == nullptr) first = {&stop, thread};
      if (first.stop == &stop) continue;
      const std::string other = thread_name(thread);
      return report_divergence(
          first.stop->position, first.thread,
          fmt::format("waits here, and {} at another barrier", other),
          {{{launch_.path, stop.position}, Severity::note, other + " waits here"}});
    }
  }
  if (in_block.stop == nullptr) return;
  if (const auto thread = exited_past(*in_block.stop->aligned_barrier, in_block.thread)) {
    report_divergence(
        in_block.stop->position, *thread,
        fmt::format("skips this barrier, where {} waits", thread_name(in_block.thread)));
  }
}

void Block::note_waits(std::set<int>& lines, Diagnostics& notes) const {
  for (const Warp& warp : warps_) {
    for (const Waiter& waiter : warp.waiting) {
      if (!lines.insert(waiter.stop->position.line).second) continue;
      const std::uint32_t thread = warp.index * warp_size + first_lane(waiter.group.lanes);
      notes.push_back(
          {{launch_.path, waiter.stop->position},
           Severity::note,
           fmt::format("{} waits here {}", thread_name(thread), describe(warp, waiter))});
    }
  }
}

void Block::report_deadlock() {
  const auto stuck = std::ranges::find_if(warps_, [](const Warp& w) { return !w.waiting.empty(); });
  const Waiter& first = stuck->waiting.front();
  std::set<int> lines{first.stop->position.line};
  Diagnostics notes;
  for (std::size_t rank = 0; rank < cluster_.size(); ++rank) {
    cluster_.block(rank).note_waits(lines, notes);
  }
  std::string count;
  if (first.stop->kind != StopKind::warp_sync && first.stop->party == Party::block &&
      barriers_[first.barrier].threads != 0) {
    const Barrier& barrier = barriers_[first.barrier];
    count =
        fmt::format(": {} of {} threads have come", barrier.arrivals * warp_size, barrier.threads);
  }
  fault(*stuck, first_lane(first.group.lanes), first.stop->position,
        fmt::format("waits {}, which can never complete{}", describe(*stuck, first), count),
        std::move(notes));
}

}  // namespace wattlab::jit::simt
