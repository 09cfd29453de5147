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

  explicit Heap(DeviceRange range) : free_{{range.address, range.size}} {}

  /// 0 if there is no room.
  std::uint64_t allocate(std::uint64_t bytes);
  /// False if the address is not that of a live allocation.
  bool release(std::uint64_t address);

 private:
  std::mutex mutex_;
  /// Sizes by address.
  std::map<std::uint64_t, std::uint64_t> free_;
  std::map<std::uint64_t, std::uint64_t> used_;
};

/// vprintf, __assertfail, malloc or free, as a routine.
std::optional<Routine> find_builtin(std::string_view name);

}  // namespace wattlab::jit::simt
