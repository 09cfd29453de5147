#pragma once

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "core/jit/ptx/runtime/warp.h"

// Happens-before, for the sanitizer.
//
// Barriers and warp syncs order accesses directly. A fence publishes what its thread has done or
// knows of, and a thread that reads an atomic or volatile write has heard of all that was published
// before that write. Hearing is one time for each thread, where a vector clock would grow with the
// grid. That can miss a race in a kernel that has fences, and cannot invent one.

namespace wattlab::jit::simt {

/// Counts the accesses and fences of a launch. 0 is before all.
using Time = std::uint64_t;

/// One instruction's access to a place, by some lanes of a warp.
struct Touch {
  Time time : 40 = 0;
  /// Site::index.
  std::uint64_t site : 22 = 0;
  /// As Site::ordered.
  std::uint64_t ordered : 1 = 0;
  /// A plain store straight after a fence, which is how some code sets a flag or frees a lock.
  std::uint64_t flag : 1 = 0;
  /// Counted through the grid.
  std::uint32_t warp = 0;
  Mask lanes = 0;
};

/// How far fences have published the accesses of a thread or a block.
class Publication {
 public:
  void extend(Time through, Time now);
  bool covers(Time access, Time heard) const {
    return access <= earlier_ || (access <= through_ && at_ <= heard);
  }
  Time through() const { return through_; }

 private:
  Time through_ = 0;
  Time at_ = 0;
  /// What fences before the latest published. Their times are forgotten.
  Time earlier_ = 0;
};

/// What the blocks of a launch know of each other. It has entries only for those that fence.
struct Timeline {
  struct OfWarp {
    PerLane<Publication> to_block;
    PerLane<Publication> to_grid;
  };
  struct OfBlock {
    /// What lies before a barrier of the whole block.
    Publication settled;
    /// What its threads published to each other, and one of them passed on to the grid.
    Publication relayed;
  };

  Time now = 0;
  std::unordered_map<std::uint32_t, OfWarp> warps;
  std::unordered_map<std::uint32_t, OfBlock> blocks;
};

/// Which accesses of the launch the threads of one block know to have happened.
class Ordering {
 public:
  Ordering(Timeline& timeline, std::uint32_t warps) : timeline_(timeline), warps_(warps) {}

  void start_block(std::uint64_t index);
  std::uint32_t id_of(const Warp& warp) const { return first_warp_ + warp.index; }
  bool is_in_block(const Touch& touch) const { return touch.warp - first_warp_ < warps_.size(); }
  /// The time of the last barrier of the whole block, or of its start.
  Time settled() const { return settled_; }
  /// Whether it is no access at all, or one of this block before its last barrier.
  bool is_settled(const Touch& touch) const {
    return touch.time == 0 || (touch.time <= settled_ && is_in_block(touch));
  }
  /// The lanes of `touch` whose access need not happen before what the lane does now.
  Mask concurrent(const Warp& warp, int lane, const Touch& touch) const;

  void arrive(const Warp& warp, std::uint32_t barrier);
  /// `warps` has a bit for each that waited.
  void depart(std::uint32_t barrier, std::uint32_t warps, bool everyone);
  void sync_lanes(const Warp& warp, Mask lanes);
  void fence(const Warp& warp, Mask lanes, Scope scope);
  /// The lane has read an atomic or volatile write of that time.
  void hear(const Warp& warp, int lane, Time written);

 private:
  /// For each warp or lane, the time up to which its accesses are known to have happened.
  using Horizon = PerLane<Time>;

  struct Knowledge {
    Horizon warps{};
    PerLane<Horizon> lanes{};
    PerLane<Time> heard{};
    Time heard_by_all = 0;
    Time heard_by_any = 0;

    Time heard_by(int lane) const { return std::max(heard_by_all, heard[lane]); }
  };
  struct Meeting {
    Horizon warps{};
    Time heard = 0;
  };

  Mask published(const Touch& touch, Mask lanes, Time heard) const;
  void publish(std::uint32_t warp, const Horizon& lanes, Scope scope);

  Timeline& timeline_;
  std::vector<Knowledge> warps_;
  std::array<Meeting, barrier_count> barriers_{};
  std::uint32_t first_warp_ = 0;
  Time settled_ = 0;
};

}  // namespace wattlab::jit::simt
