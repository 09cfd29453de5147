#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/jit/ptx/runtime/access.h"
#include "core/jit/ptx/runtime/accumulators.h"
#include "core/jit/ptx/runtime/cluster.h"
#include "core/jit/ptx/runtime/in_flight.h"
#include "core/jit/ptx/runtime/journal.h"
#include "core/jit/ptx/runtime/shadow.h"
#include "core/jit/ptx/runtime/spare_copies.h"

namespace wattlab::jit::simt {

/// What the sanitizers of a launch's blocks share. One host thread runs them all, so that what
/// they find is the same every time.
struct SanitizerState {
  Timeline timeline;
  GlobalShadow global;
  /// The last proxy fence of any thread that covers global memory.
  Time global_proxy_fence = 0;
  /// The instructions that warps have executed. Compiled code counts them.
  std::uint64_t steps = 0;
  Diagnostics warnings;
  std::set<int> warned;

  /// Of shared memory, the first at each of a few lines. run_sanitized() judges them.
  Diagnostics unwritten_reads;
  Journal journal;
  /// A hash of the text.
  std::size_t printed = 0;

  void start_launch();
};

/// What a proxy fence covers.
enum class Proxy { shared, global, all, tensor_map };

/// "copy" or "wgmma", for a site that is asynchronous.
std::string_view operation_name(const Site& site);

/// Checks the accesses of one cluster against exact bounds, and against those of other threads.
class Sanitizer {
 public:
  Sanitizer(const Launch& launch, SanitizerState& state);

  SanitizerState& state() const { return state_; }
  Ordering& ordering() { return ordering_; }
  InFlight& in_flight() { return in_flight_; }
  Accumulators& accumulators() { return accumulators_; }

  void start_cluster(std::uint64_t index);
  /// False after a fault.
  bool check(Warp& warp, const Access& access);
  /// Accepts a patterned read of shared memory that was all written before the last barrier, if
  /// nothing has been written since. Its cells are marked only if a write comes before the next.
  bool defer_read(const Warp& warp, const Site& site, Mask lanes, std::uint64_t base);

  /// As Ordering::depart.
  void depart(std::uint32_t rank, std::uint32_t barrier, std::uint32_t warps, bool everyone);
  void fence(const Warp& warp, Mask lanes, Scope scope);

  Touch new_touch(const Warp& warp, const Site& site, Mask lanes);
  /// Of a generic address, in the shared memories of the cluster's blocks laid end to end.
  std::uint64_t offset_in_cluster(const Warp& warp, std::uint64_t address) const {
    return rank_of(warp, address) * shared_reach_ + address % remote_window;
  }

  // For asynchronous operations; see proxies.cpp. The checks are false after a fault.

  /// For one lane and any number of bytes. It uses up `access`.
  bool check_range(Warp& warp, Access& access);
  /// For a read of a tensor map by a copy.
  bool check_map_fence(Warp& warp, const Access& access);
  /// Marks the cells of what has ended, without a check.
  void record(const Warp& warp, const Span& span, const Touch& touch);
  void fence_proxy(const Warp& warp, Proxy proxy);

 private:
  /// The block's first read of what nothing has written. If the write is only late, the race is
  /// reported here.
  struct EarlyRead {
    Warp* warp = nullptr;
    const Cell* cell = nullptr;
    Touch touch;
    std::string what;
  };

  struct DeferredRead {
    Touch touch;
    std::uint64_t base = 0;
  };
  /// The start of a variable, as far as it is written without a gap.
  struct Written {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
  };

  const Site& site_of(const Touch& touch) const { return launch_.program.sites[touch.site]; }
  void settle();
  void mark_deferred_reads();
  Mask note_settled_reads(const Access& access, Touch touch);
  bool note_coalesced(const Access& access, const Touch& touch);
  bool check_shared(Warp& warp, const Access& access, Touch touch);
  void note_unwritten(Warp& warp, const Access& access, Touch touch, const Cell& cell);
  bool note_uncontended(Intent intent, const Touch& touch, Cell& cell, Time since) const;
  bool check_cell(Warp& warp, const Access& access, Touch touch, Cell& cell);
  Mask rivals(const Warp& warp, const Touch& touch, const Touch& other, Time since) const;
  bool is_peek(const Touch& read, const Touch& update) const;
  /// `what` is the access of `touch`.
  void report_race(Warp& warp, const Touch& touch, std::string_view what, const Touch& other,
                   bool wrote) const;
  /// With its block, if that is not the warp's.
  std::string thread_of(const Warp& warp, const Touch& touch) const;
  bool check_cells(Warp& warp, const Access& access);
  std::span<Cell> cells_of(const Warp& warp, std::uint64_t address, std::uint32_t bytes);
  bool check_proxy_fence(Warp& warp, const Access& access);
  void report_missing_fence(Warp& warp, const Access& access, const Touch& store,
                            std::string_view cure) const;

  const Launch& launch_;
  SanitizerState& state_;
  Ordering ordering_;
  InFlight in_flight_;
  Accumulators accumulators_;
  std::uint64_t shared_reach_;
  /// The short cuts for shared memory rest on barriers that all warps pass, so a cluster has none.
  bool has_one_block_;
  int grain_shift_;
  Storage shared_storage_;
  Cell* shared_;
  /// For each warp, the lanes that have accessed nothing since a fence.
  std::vector<Mask> fenced_;
  std::vector<DeferredRead> deferred_;
  std::vector<Written> written_;
  bool written_since_barrier_ = false;
  std::optional<EarlyRead> early_read_;
  std::optional<SpareCopies> spare_copies_;
  /// The cells of shared memory hold the accesses of earlier blocks up to this time.
  Time block_start_ = 0;
  /// The cluster's last fence that acquires tensor maps.
  Time map_fence_ = 0;
};

}  // namespace wattlab::jit::simt
