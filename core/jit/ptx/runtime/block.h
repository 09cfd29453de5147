#pragma once

#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/jit/ptx/runtime/warp.h"

namespace wattlab::jit::simt {

class Cluster;
class Debugger;
class Heap;
class Profiler;
class Sanitizer;
struct SanitizerState;

/// What all blocks of a launch share.
struct Launch {
  const CompiledEntry& program;
  const DeviceMemory& memory;
  const std::string& path;
  LaunchShape shape;
  std::vector<std::byte> parameters;
  Heap* heap = nullptr;
  bool sanitize = false;
  bool profile = false;
  /// As CompileOptions::step_limit.
  std::optional<std::uint64_t> max_steps;
  bool prints = true;
  Debugger* debugger = nullptr;
  std::byte shared_fill = static_cast<std::byte>(poison);
  /// In a cooperative launch, the address of what the driver keeps for `grid.sync()`.
  std::uint64_t grid_workspace = 0;
  bool is_from_a_compiler = false;
  /// Null unless Triton wrote it.
  const ptx::Module* triton_module = nullptr;

  std::uint32_t block_warps() const { return (shape.block.volume() + warp_size - 1) / warp_size; }
  std::uint32_t cluster_blocks() const { return shape.cluster.value_or(Dim3{}).volume(); }
};

enum class Progress {
  finished,
  polling,
  /// All that is left of it waits at barriers and mbarriers.
  stalled,
  faulted
};

/// Schedules the warps of one block at a time, and is used again for the next.
class Block {
 public:
  Block(const Launch& launch, Cluster& cluster, std::uint32_t rank, Rows& rows, Profiler* profiler,
        Sanitizer* sanitizer);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  void start(std::uint64_t index);
  /// Returns early if its threads keep polling memory, which another block may have to write.
  Progress run();
  bool is_live() const { return live_warps_ != 0; }
  /// Whether each warp that is left has arrived in this phase of the cluster's barrier.
  bool has_arrived(std::uint32_t phase) const;
  /// Lets those go on that wait for one of the first `phases`. False if there are none.
  bool wake(std::uint32_t phases);
  /// Adds a note for each other line at which a warp waits for threads.
  void note_waits(std::set<int>& lines, Diagnostics& notes) const;
  void report_deadlock();

  /// Stops the block; only the first fault is kept. `what` continues "thread … of block … ".
  void fault(Warp& warp, int lane, Position position, std::string_view what,
             Diagnostics notes = {});
  const Diagnostics& faults() const { return faults_; }
  FailureKind failure_kind() const { return failure_kind_; }
  /// `what` is as for a fault.
  Diagnostic diagnose(const Warp& warp, int lane, Position position, std::string_view what,
                      Severity severity = Severity::error) const;
  void bypass(const Warp& warp, Mask lanes, const ptx::Instruction& barrier);
  std::string thread_name(std::uint32_t thread) const;
  std::string block_name(std::uint64_t index) const;
  /// Makes local memory reach `top` bytes, or faults.
  bool grow_stack(Warp& warp, Mask lanes, Position position, std::uint64_t top);

  const Launch& launch() const { return launch_; }
  std::uint64_t index() const { return index_; }
  Cluster& cluster() const { return cluster_; }
  std::span<Warp> warps() { return warps_; }
  Sanitizer* sanitizer() const { return sanitizer_; }
  Profiler* profiler() const { return profiler_; }
  bool observed() const { return sanitizer_ != nullptr || profiler_ != nullptr; }
  std::uint64_t shared_reach() const { return shared_reach_; }

 private:
  struct Barrier {
    std::uint32_t threads = 0;
    std::uint32_t arrivals = 0;
    /// A bit for each warp.
    std::uint32_t blocked = 0;
    std::uint32_t votes_for = 0;
    bool dissent = false;
  };

  void run_in_step();
  /// `reached` is where the group's code has stopped, if it has run already.
  void run_warp(Warp& warp, const Group& first, const Stop* reached = nullptr);
  void give_up(Warp& warp, Mask lanes, const Stop& stop);
  /// True if some of its lanes poll anything but an mbarrier.
  bool resume(Warp& warp);
  bool is_stalled() const;
  [[gnu::always_inline]] inline void follow(Warp& warp, const Group& group, const Stop& stop);
  void scatter(Warp& warp, const Group& group, const Stop& stop);

  void call(Warp& warp, const Group& group, const Stop& stop);
  void enter(Warp& warp, const Group& group, const Stop& stop, const Routine& callee);
  void leave(Warp& warp, const Group& group);
  void retire(Warp& warp, const Group& group);
  Frame& new_frame(const Routine& routine);

  void wait_for_lanes(Warp& warp, const Group& group, const Stop& stop);
  bool release_lanes(Warp& warp);
  void wait_at_barrier(Warp& warp, const Group& group, const Stop& stop);
  void arrive(Warp& warp);
  bool is_due(const Barrier& barrier, std::uint32_t id) const;
  void complete_if_due(Barrier& barrier);
  /// Faults if the warps that `blocked` names wait at a barrier that not all threads share.
  void check_alignment(std::uint32_t blocked);
  std::optional<std::uint32_t> exited_past(const ptx::Instruction& barrier,
                                           std::uint32_t waiter) const;
  void report_divergence(Position position, std::uint32_t thread, std::string_view what,
                         Diagnostics notes = {});

  const Launch& launch_;
  Cluster& cluster_;
  Profiler* profiler_;
  Sanitizer* sanitizer_;
  std::uint64_t shared_reach_;
  Storage shared_;
  std::vector<Warp> warps_;
  std::deque<Frame> frames_;
  std::vector<Frame*> spare_frames_;
  std::array<Barrier, cluster_barrier> barriers_{};
  /// A bit for each barrier at which some warp has arrived.
  std::uint32_t open_barriers_ = 0;
  std::uint64_t index_ = 0;
  std::uint32_t live_warps_ = 0;
  bool fresh_ = false;
  Diagnostics faults_;
  FailureKind failure_kind_ = FailureKind::fault;
  /// Under the sanitizer, how often each thread has gone round each barrier.
  std::unordered_map<const ptx::Instruction*, std::vector<std::uint32_t>> bypasses_;
};

/// Puts a group among those that can run, joined with any that is at the same place.
[[gnu::always_inline]] inline void make_ready(Warp& warp, const Group& group) {
  auto at = warp.ready.end();
  for (; at != warp.ready.begin(); --at) {
    Group& other = at[-1];
    if (other.frame == group.frame && other.block == group.block) {
      other.lanes |= group.lanes;
      other.partners |= group.partners;
      return;
    }
    const bool sooner = other.frame == group.frame ? group.block < other.block
                                                   : group.frame->depth > other.frame->depth;
    if (sooner) break;
  }
  // Not `insert`, which would load whole what has just been stored in parts; see run_warp.
  const auto index = static_cast<std::size_t>(at - warp.ready.begin());
  warp.ready.emplace_back();
  for (std::size_t i = warp.ready.size() - 1; i > index; --i) warp.ready[i] = warp.ready[i - 1];
  warp.ready[index] = {group.frame, group.block, group.lanes, group.partners};
}

}  // namespace wattlab::jit::simt
