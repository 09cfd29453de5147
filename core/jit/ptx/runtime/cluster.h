#pragma once

#include <deque>
#include <memory>

#include "core/jit/ptx/runtime/block.h"
#include "core/jit/ptx/runtime/mbarriers.h"

namespace wattlab::jit::simt {

/// A shared address names another block of the cluster by its rank plus one, times this. Below it
/// lies the block's own memory.
inline constexpr std::uint32_t remote_window = 1 << 24;

/// What `mapa` gives.
inline std::uint32_t mapped(const Warp& warp, std::uint32_t address, std::uint32_t rank) {
  return address % remote_window + (rank == warp.cluster_rank ? 0 : (rank + 1) * remote_window);
}
/// What `getctarank` gives.
inline std::uint64_t rank_of(const Warp& warp, std::uint64_t address) {
  const std::uint64_t window = (address & offset_mask) / remote_window;
  return window == 0 ? warp.cluster_rank : window - 1;
}

/// The flat index in the grid of a cluster's block.
std::uint64_t block_index(const LaunchShape& shape, std::uint64_t cluster, std::uint32_t rank);

/// Blocks that run together on one host thread, and are used again for the next cluster. Without
/// clusters, it has one.
class Cluster {
 public:
  Cluster(const Launch& launch, Rows& rows, Profiler* profiler, SanitizerState* sanitizer);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  void start(std::uint64_t index);
  /// As Block::run, but never `stalled`: that is a deadlock.
  Progress run();
  /// The block that has a fault, or null.
  const Block* faulted() const;

  std::size_t size() const { return size_; }
  Block& block(std::size_t rank) { return blocks_[rank]; }
  Mbarriers& mbarriers() { return mbarriers_; }

 private:
  /// Ends the phase of the cluster's barrier if all have arrived, and wakes those that may go on.
  bool advance_barrier();
  void report_deadlock();

  const Launch& launch_;
  std::size_t size_;
  std::unique_ptr<Sanitizer> sanitizer_;
  std::deque<Block> blocks_;
  Mbarriers mbarriers_;
  /// Of the cluster's barrier.
  std::uint32_t phases_ = 0;
};

}  // namespace wattlab::jit::simt
