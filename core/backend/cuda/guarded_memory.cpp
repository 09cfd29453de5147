#include "core/backend/cuda/guarded_memory.h"

#include <algorithm>

#include "core/base/text.h"

namespace wattlab::cuda {
namespace {

/// A multiple of every alignment that the driver promises.
constexpr std::size_t zone_bytes = std::size_t{64} << 10;

/// It differs between buffers, so that a copy from one zone to another shows. As floats of any
/// width it is near 1, so that it does not absorb what is added to it, as a NaN would.
std::vector<std::byte> pattern_of(std::size_t buffer) {
  std::vector<std::byte> pattern(zone_bytes, std::byte{0x3f});
  for (std::size_t i = 0; i < zone_bytes; i += 2) {
    pattern[i] = static_cast<std::byte>(0x91 + buffer % 0x6d);
  }
  return pattern;
}

std::array<Address, 2> zones_of(const DeviceRange& range) {
  return {range.address + range.size, range.address - zone_bytes};
}

}  // namespace

GuardedMemory::~GuardedMemory() {
  for (const Buffer& buffer : buffers_) context_.driver.free(buffer.range.address - zone_bytes);
}

Result<DeviceRange> GuardedMemory::allocate(std::size_t size, std::string_view name) {
  const std::string action = fmt::format("allocate {} for '{}'", format_bytes(size), name);
  Address start = 0;
  TRY(context_.check(context_.driver.allocate(&start, size + 2 * zone_bytes), action));
  const DeviceRange range{start + zone_bytes, size};
  const auto pattern = pattern_of(buffers_.size());
  buffers_.push_back({std::string(name), range});
  if (size > 0) TRY(context_.check(context_.driver.fill(range.address, 0, size), action));
  for (const Address zone : zones_of(range)) TRY(fill_zone(zone, pattern));
  return range;
}

Status GuardedMemory::check() {
  std::vector<std::byte> found(zone_bytes);
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const auto& [name, range] = buffers_[i];
    const auto pattern = pattern_of(i);
    for (const Address zone : zones_of(range)) {
      TRY(context_.check(context_.driver.download(found.data(), zone, zone_bytes),
                         "read a guard zone"));
      if (found == pattern) continue;
      const Address written = zone + (std::ranges::mismatch(found, pattern).in1 - found.begin());
      TRY(fill_zone(zone, pattern));
      return fail(FailureKind::fault,
                  "the kernel wrote {} of '{}': at offset {}, and the buffer has {}. To find the "
                  "line, run it on cpu",
                  zone < range.address ? "before the start" : "past the end", name,
                  static_cast<std::int64_t>(written - range.address), counted(range.size, "byte"));
    }
  }
  return {};
}

Status GuardedMemory::fill_zone(Address zone, const std::vector<std::byte>& pattern) {
  return context_.check(context_.driver.upload(zone, pattern.data(), pattern.size()),
                        "fill a guard zone");
}

}  // namespace wattlab::cuda
