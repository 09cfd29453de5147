#pragma once

#include <string>
#include <vector>

#include "core/backend/cuda/context.h"
#include "core/kernel/loaded_module.h"

namespace wattlab::cuda {

/// Buffers on a GPU, each between two guard zones that show a write past its ends. The context
/// must be current in every call, the destructor included.
class GuardedMemory {
 public:
  explicit GuardedMemory(Context& context) : context_(context) {}
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  /// Zeroed.
  Result<DeviceRange> allocate(std::size_t size, std::string_view name);
  /// A fault if a guard zone has changed since the last check.
  Status check();

 private:
  struct Buffer {
    std::string name;
    DeviceRange range;
  };

  Status fill_zone(Address zone, const std::vector<std::byte>& pattern);

  Context& context_;
  std::vector<Buffer> buffers_;
};

}  // namespace wattlab::cuda
