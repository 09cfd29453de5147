#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string_view>

#include "core/jit/ptx/runtime/program.h"

namespace wattlab::jit::simt {

/// The memory behind malloc and free in a kernel.
class Heap {
 public:
  /// The driver's default.
  static constexpr std::size_t size = 8 << 20;

  struct Allocation {
    std::uint64_t bytes = 0;
    std::uint64_t launch = 0;
  };
  using Allocations = std::map<std::uint64_t, Allocation>;
  struct Ledger {
    /// Sizes by address.
    std::map<std::uint64_t, std::uint64_t> free;
    Allocations used;
    /// The last launch that took back what earlier ones left.
    std::uint64_t reclaimed_in = 0;
  };

  Heap(DeviceRange range, std::byte* host) : range_(range), host_(host) { reset(); }

  bool contains(std::uint64_t address) const { return address - range_.address < range_.size; }
  /// The live block that the address is in, or in the padding of.
  std::optional<DeviceRange> block_at(std::uint64_t address);

  /// 0 if there is no room.
  std::uint64_t allocate(std::uint64_t bytes);
  /// False if the address is not that of a live allocation.
  bool release(std::uint64_t address);

  /// What earlier launches left stays live, as on a GPU, until this one needs the room. So a
  /// kernel that leaks can be timed.
  void start_launch() { ++launch_; }
  /// Back to how it began.
  void reset();
  /// Only between launches.
  const Ledger& ledger() const { return ledger_; }
  void restore(const Ledger& ledger) { ledger_ = ledger; }

 private:
  /// So that the sanitizer sees an overrun.
  static constexpr std::uint64_t gap = 32;

  static std::uint64_t padded(std::uint64_t bytes) {
    return round_up(bytes + (bytes == 0 ? 1 : 0), 16) + gap;
  }
  void free(Allocations::iterator allocation);

  DeviceRange range_;
  std::byte* host_;
  std::mutex mutex_;
  Ledger ledger_;
  /// The bytes from the start that have ever been given out.
  std::uint64_t high_water_ = 0;
  std::uint64_t launch_ = 0;
};

/// vprintf, __assertfail, malloc or free, as a routine.
std::optional<Routine> find_builtin(std::string_view name);

}  // namespace wattlab::jit::simt
