#pragma once

#include <unordered_map>
#include <vector>

#include "core/jit/ptx/runtime/access.h"
#include "core/jit/ptx/runtime/ordering.h"

namespace wattlab::jit::simt {

class Sanitizer;

/// What `commit_group` and `wait_group` count: cp.async, cp.async.bulk or wgmma.
enum class Queue : std::uint8_t { copies, bulk_copies, products };

/// Memory that an asynchronous operation uses.
struct Span {
  /// Generic, as the operation's thread sees it.
  std::uint64_t address = 0;
  std::uint32_t bytes = 0;
  int lane = 0;
  Intent intent = Intent::read;
};

/// The asynchronous operations of a cluster that nobody has waited for. Their memory is out of
/// bounds until then. At the wait their accesses enter the sanitizer's cells, as if they were made
/// there, so that other threads must be ordered after the wait as after any access.
class InFlight {
 public:
  InFlight(const Launch& launch, Sanitizer& sanitizer);

  void clear();
  bool is_empty() const { return operations_.empty(); }
  /// False after a fault.
  bool admits(Warp& warp, const Access& access) const;

  void start(Warp& warp, const Site& site, Queue queue, std::vector<Span> spans);
  void commit(const Warp& warp, Mask lanes, Queue queue);
  /// Ends all but the `pending` latest groups, or only their reads.
  void wait(const Warp& warp, Mask lanes, Queue queue, std::uint32_t pending, bool only_reads);

  // An mbarrier is named by its place in the host's memory.

  void start_on(Warp& warp, const Site& site, const std::byte* barrier, std::vector<Span> spans);
  /// Makes the lane's cp.async copies end with the barrier's phase too.
  void attach_copies(const Warp& warp, int lane, const std::byte* barrier);
  void reset(const std::byte* barrier);
  void arrive(const Warp& warp, int lane, const std::byte* barrier);
  void end_phase(const std::byte* barrier);
  /// The warp has seen that the last phase is over.
  void pass(const Warp& warp, const std::byte* barrier);

 private:
  struct Operation {
    std::uint32_t id = 0;
    Warp* warp = nullptr;
    const Site* site = nullptr;
    std::vector<Span> spans;
    std::optional<Queue> queue;
    /// For each lane, the groups that it had committed before.
    PerLane<std::uint32_t> groups{};
    const std::byte* barrier = nullptr;
    std::uint64_t phase = 0;
    /// The bounds of what it writes to global memory.
    std::uint64_t low = ~std::uint64_t{0};
    std::uint64_t high = 0;
  };
  /// Of a word of shared memory.
  struct Uses {
    /// Operation::id, or 0.
    std::uint32_t writer = 0;
    std::uint32_t readers = 0;
    std::uint32_t updaters = 0;
  };
  struct Phases {
    /// As for Ordering::carry.
    std::uint32_t carrier = 0;
    std::uint64_t ended = 0;
    /// Those that some thread has seen to be over.
    std::uint64_t seen = 0;
    VectorClock open;
    VectorClock closed;
  };
  struct OfWarp {
    std::array<PerLane<std::uint32_t>, 3> committed{};
    /// A bit for the carrier of each mbarrier that its copies were attached to.
    std::uint32_t carriers = 0;
  };

  Operation& add(Warp& warp, const Site& site, std::vector<Span> spans);
  Phases& phases_of(const std::byte* barrier);
  std::span<Uses> uses_of(const Warp& warp, std::uint64_t address, std::uint32_t bytes) const;
  void finish(const Operation& operation, const Span& span, const Touch& touch);
  bool overlaps(const Operation& operation, const Span& span, const Warp& warp,
                const Access& access, int lane) const;
  bool report(Warp& warp, const Access& access, int lane) const;

  Sanitizer& sanitizer_;
  std::vector<Operation> operations_;
  std::size_t words_;
  std::unique_ptr<Uses[]> uses_;
  std::vector<OfWarp> warps_;
  std::unordered_map<const std::byte*, Phases> barriers_;
  std::uint32_t last_id_ = 0;
  /// Some operation may have a span in global memory.
  bool writes_global_ = false;
};

}  // namespace wattlab::jit::simt
