#pragma once

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "core/jit/ptx/runtime/block.h"

// Happens-before, for the sanitizer.
//
// Barriers, mbarriers and warp syncs order accesses directly. A fence publishes what its thread has
// done or knows of, and a thread that reads an atomic or volatile write has heard of all that was
// published before that write. Hearing is one time for each thread, where a vector clock would grow
// with the grid. That can miss a race in a kernel that has fences, and cannot invent one.
//
// The blocks of a cluster count as one block here, whose own barriers only some of its warps pass.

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

/// How far the accesses of one warp are known to have happened.
struct Reach {
  Time all = 0;
  /// Those of `lanes` are known further.
  Time some = 0;
  Mask lanes = 0;

  void join(const Reach& other);
};

/// What a warp knows, or a barrier passes on. The vectors go by Warp::slot.
struct VectorClock {
  std::vector<Reach> warps;
  /// How far their stores are known to lie before a proxy fence. Empty if nothing is asynchronous.
  std::vector<Time> fenced;
  Time heard = 0;

  void join(const VectorClock& other);
};

/// Which accesses of the launch the threads of one block know to have happened.
class Ordering {
 public:
  /// What ends with an mbarrier's phase is the work of no thread. It counts as that of a carrier, a
  /// made-up warp that the mbarrier's waiters follow.
  static constexpr std::uint32_t carriers = 32;

  Ordering(Timeline& timeline, const Launch& launch);

  void start_cluster(std::uint64_t index);
  std::uint32_t id_of(const Warp& warp) const { return first_warp_ + warp.slot; }
  bool is_in_block(const Touch& touch) const { return touch.warp - first_warp_ < slots_; }
  std::uint64_t cluster_of(const Touch& touch) const { return touch.warp / slots_; }
  std::uint32_t slot_of(const Touch& touch) const { return touch.warp % slots_; }
  /// The time of the last barrier of the whole block, or of its start.
  Time settled() const { return settled_; }
  /// Whether it is no access at all, or one of this block before its last barrier.
  bool is_settled(const Touch& touch) const {
    return touch.time == 0 || (touch.time <= settled_ && is_in_block(touch));
  }
  /// The lanes of `touch` whose access need not happen before what the lane does now.
  Mask concurrent(const Warp& warp, int lane, const Touch& touch) const;

  void arrive(const Warp& warp, std::uint32_t barrier);
  /// `warps` has a bit for each of that block that waited; `everyone` is all that are left of it.
  void depart(std::uint32_t rank, std::uint32_t barrier, std::uint32_t warps, bool everyone);
  void arrive_for_exited(std::span<const Warp> warps);
  void end_cluster_phase() { cluster_closed_ = cluster_open_; }
  void depart_cluster(const Warp& warp) { acquire(warp, cluster_closed_); }

  VectorClock new_clock() const;
  void release(const Warp& warp, int lane, VectorClock& into) const;
  void acquire(const Warp& warp, const VectorClock& from);
  void carry(Touch& touch, std::uint32_t carrier) const;
  /// Each makes all that the carrier has done so far known.
  void note_carried(VectorClock& clock, std::uint32_t carrier) const;
  void follow_carrier(const Warp& warp, std::uint32_t carrier);

  void sync_lanes(const Warp& warp, Mask lanes);
  void fence(const Warp& warp, Mask lanes, Scope scope);
  /// The lane has read an atomic or volatile write of that time.
  void hear(const Warp& warp, int lane, Time written);
  void fence_proxy(const Warp& warp);
  /// Whether the warp knows of a proxy fence that follows this store of its block.
  bool is_fenced(const Warp& warp, const Touch& store) const {
    return store.time <= warps_[warp.slot].fenced[slot_of(store)];
  }

 private:
  /// For each lane, the time up to which its accesses are known to have happened.
  using Horizon = PerLane<Time>;

  /// VectorClock::heard is what any of its lanes has heard.
  struct Knowledge : VectorClock {
    PerLane<Horizon> lanes{};
    PerLane<Time> heard_by_lane{};
    Time heard_by_all = 0;

    Time heard_by(int lane) const { return std::max(heard_by_all, heard_by_lane[lane]); }
  };

  Mask published(const Touch& touch, Mask lanes, Time heard) const;
  void publish(std::uint32_t warp, const Horizon& lanes, Scope scope);

  Timeline& timeline_;
  std::uint32_t block_warps_;
  std::vector<Knowledge> warps_;
  /// The warps and the carriers.
  std::uint32_t slots_;
  bool has_proxies_;
  /// By the block's rank, and then the barrier.
  std::vector<VectorClock> barriers_;
  VectorClock cluster_open_;
  VectorClock cluster_closed_;
  std::uint32_t first_warp_ = 0;
  Time settled_ = 0;
};

}  // namespace wattlab::jit::simt
