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

  /// `gap` bytes follow each block, so that the sanitizer sees an overrun.
  Heap(DeviceRange range, std::uint64_t gap)
      : range_(range), gap_(gap), free_{{range.address, range.size}} {}

  bool contains(std::uint64_t address) const { return address - range_.address < range_.size; }
  /// The live block that the address is in, or in the padding of.
  std::optional<DeviceRange> block_at(std::uint64_t address);

  /// 0 if there is no room.
  std::uint64_t allocate(std::uint64_t bytes);
  /// False if the address is not that of a live allocation.
  bool release(std::uint64_t address);

 private:
  std::uint64_t padded(std::uint64_t bytes) const {
    return round_up(bytes + (bytes == 0 ? 1 : 0), 16) + gap_;
  }

  DeviceRange range_;
  std::uint64_t gap_;
  std::mutex mutex_;
  /// Sizes by address.
  std::map<std::uint64_t, std::uint64_t> free_;
  std::map<std::uint64_t, std::uint64_t> used_;
};

/// vprintf, __assertfail, malloc or free, as a routine.
std::optional<Routine> find_builtin(std::string_view name);

}  // namespace wattlab::jit::simt
