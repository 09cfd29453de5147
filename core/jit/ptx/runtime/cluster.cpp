#include "core/jit/ptx/runtime/cluster.h"

#include <algorithm>
#include <set>

#include "core/jit/ptx/runtime/sanitizer.h"

namespace wattlab::jit::simt {
namespace {

/// A wait on an mbarrier is a loop, which may count its tries. After so many with no change to any
/// mbarrier, it is taken to be endless.
constexpr int idle_turns_before_deadlock = 1 << 14;
constexpr int busy_turns_before_other_blocks = 1 << 14;

}  // namespace

std::uint64_t block_index(const LaunchShape& shape, std::uint64_t cluster, std::uint32_t rank) {
  if (!shape.cluster) return cluster;
  const Dim3 size = *shape.cluster;
  const Dim3 grid = shape.grid;
  const std::uint64_t across = grid.x / size.x;
  const std::uint64_t down = grid.y / size.y;
  const std::uint64_t x = cluster % across * size.x + rank % size.x;
  const std::uint64_t y = cluster / across % down * size.y + rank / size.x % size.y;
  const std::uint64_t z = cluster / across / down * size.z + rank / size.x / size.y;
  return (z * grid.y + y) * grid.x + x;
}

Cluster::Cluster(const Launch& launch, Rows& rows, Profiler* profiler, SanitizerState* sanitizer)
    : launch_(launch), size_(launch.cluster_blocks()) {
  if (sanitizer != nullptr) sanitizer_ = std::make_unique<Sanitizer>(launch, *sanitizer);
  for (std::uint32_t rank = 0; rank < size_; ++rank) {
    blocks_.emplace_back(launch, *this, rank, rows, profiler, sanitizer_.get());
  }
}

Cluster::~Cluster() = default;

void Cluster::start(std::uint64_t index) {
  if (sanitizer_) sanitizer_->start_cluster(index);
  std::uint32_t rank = 0;
  for (Block& block : blocks_) block.start(block_index(launch_.shape, index, rank++));
  if (launch_.program.uses_mbarriers) mbarriers_.clear();
  phases_ = 0;
}

const Block* Cluster::faulted() const {
  const auto found = std::ranges::find_if(blocks_, [](auto& one) { return !one.faults().empty(); });
  return found == blocks_.end() ? nullptr : &*found;
}

Progress Cluster::run() {
  for (int idle = 0, busy = 0;;) {
    const std::uint64_t changes = mbarriers_.changes();
    bool polls = false;
    bool stalls = false;
    for (Block& block : blocks_) {
      const Progress progress = block.run();
      // A finding may be placed in another block than the one that runs.
      if (progress == Progress::faulted || (size_ > 1 && faulted() != nullptr)) {
        return Progress::faulted;
      }
      polls |= progress == Progress::polling;
      stalls |= progress == Progress::stalled;
    }
    if (!polls && !stalls) {
      return sanitizer_ && mbarriers_.report_surplus() ? Progress::faulted : Progress::finished;
    }
    const bool advanced = advance_barrier();
    if (polls) return Progress::polling;
    if (advanced || changes != mbarriers_.changes()) {
      idle = 0;
      if (++busy == busy_turns_before_other_blocks) return Progress::polling;
    } else if (++idle == idle_turns_before_deadlock) {
      report_deadlock();
      return Progress::faulted;
    }
  }
}

bool Cluster::advance_barrier() {
  const auto has_arrived = [this](const Block& block) { return block.has_arrived(phases_); };
  bool advanced = std::ranges::all_of(blocks_, has_arrived);
  if (advanced) {
    ++phases_;
    if (sanitizer_) {
      for (Block& block : blocks_) sanitizer_->ordering().arrive_for_exited(block.warps());
      sanitizer_->ordering().end_cluster_phase();
    }
  }
  for (Block& block : blocks_) advanced |= block.wake(phases_);
  return advanced;
}

void Cluster::report_deadlock() {
  std::vector<Warp*> stalled;
  for (Block& block : blocks_) {
    for (Warp& warp : block.warps()) {
      if (!warp.yielded.empty()) stalled.push_back(&warp);
    }
  }
  if (stalled.empty()) {
    return std::ranges::find_if(blocks_, &Block::is_live)->report_deadlock();
  }
  const auto waits_here = [](const Warp& warp, Severity severity) {
    return warp.block->diagnose(
        warp, first_lane(warp.stall.lanes), warp.stall.site->instruction->position,
        "waits here for ever: " + Mbarriers::explain_wait(warp.stall.barrier), severity);
  };
  for (const Warp* warp : stalled) {
    if (!Mbarriers::lacks_only_bytes(warp->stall.barrier)) continue;
    const Diagnostic note = warp->block->diagnose(*warp, first_lane(warp->stall.lanes),
                                                  warp->stall.site->instruction->position,
                                                  "waits here", Severity::note);
    if (mbarriers_.report_wrong_count(warp->stall.barrier, {note})) return;
  }
  if (mbarriers_.report_surplus()) return;
  Warp& first = *stalled.front();
  std::set<int> lines{first.stall.site->line()};
  Diagnostics notes;
  for (const Warp* warp : stalled) {
    if (lines.insert(warp->stall.site->line()).second) {
      notes.push_back(waits_here(*warp, Severity::note));
    }
  }
  for (const Block& block : blocks_) block.note_waits(lines, notes);
  first.block->fault(first, first_lane(first.stall.lanes), first.stall.site->instruction->position,
                     "waits at an mbarrier, which can never complete: " +
                         Mbarriers::explain_wait(first.stall.barrier),
                     std::move(notes));
}

}  // namespace wattlab::jit::simt
