#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/jit/ptx/runtime/access.h"
#include "core/jit/ptx/runtime/block.h"

namespace wattlab::jit::simt {

/// Checks the accesses of one block against exact bounds, and those to shared memory against each
/// other. Two accesses race unless a barrier, a warp's sync or a pair of fences lies between them.
class Sanitizer {
 public:
  Sanitizer(const Launch& launch, std::size_t warps);

  void start_block();
  /// False after a fault.
  bool check(Warp& warp, const Access& access);
  /// Accepts a patterned read of shared memory that was all written before the last barrier, if
  /// nothing has been written since. Its cells are marked only if a write comes before the next.
  bool defer_read(const Warp& warp, const Site& site, Mask lanes, std::uint64_t base);

  /// Reports the read of unwritten memory that it has held back, if there is one.
  bool report_unwritten();

  void arrive(const Warp& warp, std::uint32_t barrier);
  /// `warps` has a bit for each that waited.
  void depart(std::uint32_t barrier, std::uint32_t warps, bool everyone);
  void sync_lanes(const Warp& warp, Mask lanes);
  void fence(const Warp& warp, Mask lanes);

 private:
  /// Counts the accesses of warps.
  using Time = std::uint64_t;
  /// For each warp or lane, the time up to which its accesses are known to have happened.
  using Horizon = PerLane<Time>;

  /// An access to a cell, in one word so that it is cheap to note and to compare.
  struct Touch {
    static constexpr int time_shift = 11;
    std::uint64_t bits = 0;
    const Site* site = nullptr;

    Time time() const { return bits >> time_shift; }
    std::uint32_t thread() const { return bits & 1023; }
  };
  struct Cell {
    Touch write;
    Touch read;
    /// By a thread other than that of `read`.
    Touch earlier_read;

    void note_read(const Touch& touch, Time settled) {
      if (earlier_read.time() <= settled && read.thread() != touch.thread()) earlier_read = read;
      read = touch;
    }
  };
  struct WarpOrder {
    Horizon warps{};
    PerLane<Horizon> lanes{};
    Horizon fenced_lanes{};
    /// The lanes that have made an atomic or volatile read since the last barrier.
    Mask polled = 0;
  };

  /// A read of what nothing has written. It is a race instead if the write is only late.
  struct EarlyRead {
    Warp* warp = nullptr;
    int lane = 0;
    std::uint64_t offset = 0;
    Touch touch;
    std::string what;
  };

  struct DeferredRead {
    /// By lane 0.
    Touch touch;
    Mask lanes = 0;
    std::uint64_t base = 0;
  };
  /// The start of a variable, as far as it is written without a gap.
  struct Written {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
  };

  void settle();
  void mark_deferred_reads();
  bool check_bounds(Warp& warp, const Access& access) const;
  bool check_cell(Warp& warp, const Access& access, int lane, std::uint64_t offset);
  bool races(const Warp& warp, const Access& access, int lane, const Touch& other) const;
  Mask note_settled_reads(const Warp& warp, const Access& access);
  /// `what` is the access of that lane at `site`.
  void report_race(Warp& warp, int lane, const Site& site, std::string_view what,
                   const Touch& other, bool wrote) const;

  const Launch& launch_;
  int grain_shift_;
  std::vector<Cell> cells_;
  std::vector<WarpOrder> orders_;
  std::array<Horizon, barrier_count> barriers_{};
  Horizon fenced_{};
  std::vector<DeferredRead> deferred_;
  std::vector<Written> written_;
  bool written_since_barrier_ = false;
  std::optional<EarlyRead> early_read_;
  Time now_ = 0;
  /// All accesses up to these times are of earlier blocks, or before a barrier of the whole block.
  Time block_start_ = 0;
  Time settled_ = 0;
};

}  // namespace wattlab::jit::simt
