#include "core/jit/ptx/runtime/block.h"

#include <algorithm>
#include <limits>

#include "core/jit/ptx/debug/debugger.h"
#include "core/jit/ptx/runtime/profiler.h"
#include "core/jit/ptx/runtime/sanitizer.h"

namespace wattlab::jit::simt {
namespace {

constexpr std::uint32_t turns_before_yield = 16;
constexpr int yields_before_other_blocks = 64;

std::string format_index(const std::array<std::uint32_t, 3>& index, Dim3 extent) {
  if (extent.z > 1) return fmt::format("({}, {}, {})", index[0], index[1], index[2]);
  if (extent.y > 1) return fmt::format("({}, {})", index[0], index[1]);
  return std::to_string(index[0]);
}

std::array<std::uint32_t, 3> block_coordinates(Dim3 grid, std::uint64_t index) {
  if (index < grid.x) return {static_cast<std::uint32_t>(index), 0, 0};
  const auto plane = static_cast<std::uint32_t>(index / grid.x);
  return {static_cast<std::uint32_t>(index % grid.x), plane % grid.y, plane / grid.y};
}

/// An exit, or a barrier of the whole block that takes no vote.
bool is_plain_meeting(const Stop& stop) {
  return stop.kind == StopKind::exit ||
         (stop.is_common && stop.aligned_barrier->operands.size() == 1);
}

void enter_frame(Warp& warp, Frame& frame) {
  warp.frame = &frame;
  warp.local_base = frame.local_base;
  warp.frame_local =
      reinterpret_cast<std::byte*>(warp.local.data()) + std::size_t{frame.local_base} * warp_size;
}

}  // namespace

Block::Block(const Launch& launch, Cluster& cluster, std::uint32_t rank, Rows& rows,
             Profiler* profiler, Sanitizer* sanitizer)
    : launch_(launch),
      cluster_(cluster),
      profiler_(profiler),
      sanitizer_(sanitizer),
      shared_reach_(launch.program.shared_reach()),
      shared_(shared_reach_),
      warps_(launch.block_warps()) {
  const Routine& entry = launch.program.routines[launch.program.entry];
  const Dim3 grid = launch.shape.grid;
  const Dim3 cluster_size = launch.shape.cluster.value_or(Dim3{});
  std::uint32_t thread = 0;
  for (Warp& warp : warps_) {
    warp.index = thread / warp_size;
    warp.nctaid = {grid.x, grid.y, grid.z};
    warp.cluster_size = {cluster_size.x, cluster_size.y, cluster_size.z};
    warp.cluster_rank = rank;
    warp.is_explicit_cluster = launch.shape.cluster ? 1 : 0;
    warp.slot = rank * warps_.size() + warp.index;
    warp.grid_workspace = {static_cast<std::uint32_t>(launch.grid_workspace >> 32),
                           static_cast<std::uint32_t>(launch.grid_workspace)};
    warp.shared = shared_.data();
    warp.parameters = launch.parameters.data();
    warp.constants = launch.memory.constants();
    warp.regions = launch.memory.regions().data();
    warp.region_count = launch.memory.regions().size();
    warp.rows = rows.data();
    if (profiler != nullptr) warp.steps = profiler->steps();
    if (sanitizer != nullptr) warp.steps = &sanitizer->state().steps;
    warp.max_steps = launch.max_steps.value_or(std::numeric_limits<std::uint64_t>::max());
    warp.block = this;
    warp.root = &new_frame(entry);
    warp.local.resize(round_up(entry.local_bytes, 16) / 4 * warp_size);
    for (int lane = 0; lane < warp_size; ++lane, ++thread) {
      const auto tid = thread_coordinates(launch.shape.block, thread);
      for (int axis = 0; axis < 3; ++axis) warp.tid[axis][lane] = tid[axis];
      if (thread < launch.shape.block.volume()) warp.launched |= bit(lane);
    }
  }
}

Block::~Block() = default;

void Block::start(std::uint64_t index) {
  const auto [x, y, z] = block_coordinates(launch_.shape.grid, index);
  const Routine& entry = *warps_.front().root->routine;
  const std::uint32_t local_bytes = entry.local_bytes;
  const bool declares_local = entry.declares_local;
  std::fill_n(shared_.data(), launch_.program.shared_bytes(), launch_.shared_fill);
  for (Warp& warp : warps_) {
    warp.ctaid = {x, y, z};
    warp.alive = warp.launched;
    warp.limit = std::numeric_limits<BlockId>::max();
    warp.fuel = turns_before_yield;
    warp.cluster_arrivals = warp.cluster_waits = warp.stall.lanes = 0;
    // A block that ran in step has left the frame as it was. Stores through the pointer would hold
    // up the loads for the next warp, which shows in a kernel as short as saxpy.
    Frame& root = *warp.root;
    if (warp.frame != &root || root.lanes != warp.launched || root.local_top != local_bytes) {
      root.lanes = warp.launched;
      root.local_top = local_bytes;
      enter_frame(warp, root);
    }
    if (declares_local) warp.poison_local(all_lanes, 0, local_bytes);
  }
  if (open_barriers_ != 0) barriers_ = {};
  open_barriers_ = 0;
  index_ = index;
  live_warps_ = warps_.size();
  fresh_ = true;
  if (sanitizer_ != nullptr) bypasses_.clear();
}

Progress Block::run() {
  if (std::exchange(fresh_, false)) run_in_step();
  if (!faults_.empty()) return Progress::faulted;
  for (int yields = 0; live_warps_ != 0;) {
    bool ran = false;
    bool yielded = false;
    for (Warp& warp : warps_) {
      yielded |= resume(warp);
      if (warp.ready.empty()) continue;
      const Group group = warp.ready.back();
      warp.ready.pop_back();
      run_warp(warp, group);
      ran = true;
      if (!faults_.empty()) return Progress::faulted;
    }
    if (!ran || (launch_.program.uses_mbarriers && is_stalled())) return Progress::stalled;
    if (yielded && ++yields == yields_before_other_blocks) break;
  }
  return live_warps_ == 0 ? Progress::finished : Progress::polling;
}

/// In most blocks, each warp keeps its lanes together and comes to the same barrier or exit as the
/// others. For as long as that lasts, the scheduler need keep no record of them.
void Block::run_in_step() {
  Code* const code = warps_.front().root->routine->code;
  const Stop* common = nullptr;
  for (BlockId from = 0; live_warps_ != 0; from = std::exchange(common, nullptr)->next) {
    for (Warp& warp : warps_) {
      const Stop* stop = code(&warp, warp.root->registers.data(), warp.launched, from);
      if (common == nullptr && !observed() && is_plain_meeting(*stop)) common = stop;
      const bool exits = stop->kind == StopKind::exit;
      if (stop == common && faults_.empty() && (exits || warp.barrier == 0)) {
        if (exits) warp.alive = 0;
        continue;
      }
      // The scheduler takes over, and is told where the warps that have run have stopped.
      for (Warp* each = warps_.data(); each != &warp; ++each)
        run_warp(*each, {each->root, from, each->launched}, common);
      for (Warp& each : std::span(warps_).subspan(warp.index)) {
        if (!faults_.empty()) break;
        run_warp(each, {each.root, from, each.launched}, std::exchange(stop, nullptr));
      }
      return;
    }
    if (common->kind == StopKind::exit) live_warps_ = 0;
  }
}

bool Block::resume(Warp& warp) {
  if (warp.yielded.empty()) return false;
  bool polls = false;
  for (const Group& group : warp.yielded) {
    make_ready(warp, group);
    polls |= (group.lanes & warp.stall.lanes) == 0;
  }
  warp.yielded.clear();
  warp.stall.lanes = 0;
  return polls;
}

bool Block::is_stalled() const {
  return is_live() && std::ranges::all_of(warps_, [](const Warp& warp) {
           return warp.ready.empty() && std::ranges::all_of(warp.yielded, [&](const Group& group) {
                    return (group.lanes & warp.stall.lanes) != 0;
                  });
         });
}

void Block::run_warp(Warp& warp, const Group& first, const Stop* reached) {
  // Field by field. To load whole what has just been stored in parts, the processor waits for all
  // earlier stores, and so for the last warp's cache misses.
  Group group{first.frame, first.block, first.lanes, first.partners};
  while (true) {
    Frame& frame = *group.frame;
    const bool followed = !warp.ready.empty() && warp.ready.back().frame == &frame;
    warp.limit = followed ? warp.ready.back().block : std::numeric_limits<BlockId>::max();
    enter_frame(warp, frame);
    if (group.partners != 0) {
      warp.present = group.partners;
      for (int half = 0; half < 2; ++half) {
        std::memcpy(&warp.rows[exchange_row + half], &warp.received[half], sizeof warp.received[0]);
      }
    }
    const Stop& stop = reached != nullptr ? *std::exchange(reached, nullptr)
                                          : *frame.routine->code(&warp, frame.registers.data(),
                                                                 group.lanes, group.block);
    if (warp.steps != nullptr && *warp.steps > warp.max_steps) give_up(warp, group.lanes, stop);
    if (!faults_.empty()) return;
    follow(warp, {&frame, stop.next, group.lanes}, stop);
    if (!faults_.empty()) return;
    if (warp.ready.empty() && (warp.at_warp_sync == 0 || !release_lanes(warp))) break;
    group = warp.ready.back();
    warp.ready.pop_back();
  }
  if (warp.alive == 0) {
    --live_warps_;
    for (const int id : each(open_barriers_)) complete_if_due(barriers_[id]);
  } else if (warp.at_barrier == warp.alive) {
    arrive(warp);
  }
}

void Block::give_up(Warp& warp, Mask lanes, const Stop& stop) {
  if (!faults_.empty()) return;
  failure_kind_ = FailureKind::timeout;
  fault(warp, first_lane(lanes), stop.position,
        fmt::format("is here when the sanitizer gives up, after {} steps", warp.max_steps));
}

void Block::follow(Warp& warp, const Group& group, const Stop& stop) {
  switch (stop.kind) {
    case StopKind::jump:
      return make_ready(warp, group);
    case StopKind::split:
      if (profiler_ != nullptr) profiler_->diverged(stop.position.line);
      make_ready(warp, {group.frame, stop.target, warp.taken});
      return make_ready(warp, {group.frame, stop.next, group.lanes & ~warp.taken});
    case StopKind::scatter:
      return scatter(warp, group, stop);
    case StopKind::yield:
      warp.fuel = turns_before_yield;
      return warp.yielded.push_back(group);
    case StopKind::warp_sync:
      return wait_for_lanes(warp, group, stop);
    case StopKind::barrier:
    case StopKind::arrive:
      return wait_at_barrier(warp, group, stop);
    case StopKind::call:
      return call(warp, group, stop);
    case StopKind::leave:
      return leave(warp, group);
    case StopKind::exit:
      if (group.frame != warp.root) retire(warp, group);
      warp.root->lanes &= ~group.lanes;
      warp.alive &= ~group.lanes;
  }
}

void Block::scatter(Warp& warp, const Group& group, const Stop& stop) {
  const Row& choices = warp.rows[0];
  bool diverged = false;
  for (const int lane : each(group.lanes)) {
    const auto choice = choices.get<std::uint32_t>(lane);
    if (choice >= stop.targets.size()) {
      return fault(warp, lane, stop.position,
                   fmt::format("branches to target {} of {}", choice, stop.targets.size()));
    }
    diverged |= choice != choices.get<std::uint32_t>(first_lane(group.lanes));
    make_ready(warp, {group.frame, stop.targets[choice], bit(lane)});
  }
  if (diverged && profiler_ != nullptr) profiler_->diverged(stop.position.line);
}

std::string Block::thread_name(std::uint32_t thread) const {
  const Dim3 extent = launch_.shape.block;
  return "thread " + format_index(thread_coordinates(extent, thread), extent);
}

std::string Block::block_name(std::uint64_t index) const {
  const Dim3 grid = launch_.shape.grid;
  return "block " + format_index(block_coordinates(grid, index), grid);
}

Diagnostic Block::diagnose(const Warp& warp, int lane, Position position, std::string_view what,
                           Severity severity) const {
  Diagnostic found{{launch_.path, position},
                   severity,
                   fmt::format("{} of {} {}", thread_name(warp.index * warp_size + lane),
                               block_name(index_), what)};
  if (launch_.debugger != nullptr && severity == Severity::error)
    launch_.debugger->note(warp, lane, found);
  return found;
}

void Block::fault(Warp& warp, int lane, Position position, std::string_view what,
                  Diagnostics notes) {
  // The code then returns at the end of its basic block.
  warp.limit = 0;
  if (!faults_.empty()) return;
  faults_ = std::move(notes);
  faults_.insert(faults_.begin(), diagnose(warp, lane, position, what));
}

}  // namespace wattlab::jit::simt
