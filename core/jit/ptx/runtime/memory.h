#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/kernel/loaded_module.h"

namespace wattlab::jit::simt {

/// A generic address is a slot and an offset. Each allocation has a slot to itself, so one lookup
/// checks an access, and no address reaches the host's own memory.
inline constexpr int slot_shift = 36;
inline constexpr std::uint64_t offset_mask = (std::uint64_t{1} << slot_shift) - 1;

/// The slots that are not allocations.
enum class Window : std::uint64_t { null, shared, local, constant, param, code, count };

constexpr std::uint64_t start_of(Window window) {
  return static_cast<std::uint64_t>(window) << slot_shift;
}
constexpr std::uint64_t round_up(std::uint64_t size, std::uint64_t unit) {
  return (size + unit - 1) / unit * unit;
}

struct Region {
  std::byte* host = nullptr;
  std::uint64_t reach = 0;

  /// The number of offsets at which an access of `bytes` can start.
  std::uint64_t starts(std::uint64_t bytes) const { return reach < bytes ? 0 : reach - bytes + 1; }
};

/// A named part of a space.
struct Extent {
  std::string name;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Zeroed bytes that are aligned for any vector.
class Storage {
 public:
  Storage() = default;
  /// Empty if the host has no room.
  explicit Storage(std::size_t size);
  std::byte* data() const { return data_; }

 private:
  struct Free {
    void operator()(void* memory) const;
  };
  std::unique_ptr<void, Free> memory_;
  std::byte* data_ = nullptr;
};

/// Global and constant memory.
class DeviceMemory {
 public:
  DeviceMemory();

  Result<DeviceRange> allocate(std::size_t size, std::string_view name);
  /// Once, before any use of constant memory.
  Status allocate_constants(std::size_t size);
  Result<std::span<std::byte>> bytes(std::uint64_t address, std::size_t size);
  /// Shares the allocation with a tensor. Nothing may be written before `reclaim` is called.
  Result<Tensor> lend(std::uint64_t address, ElementType type, const Shape& shape);
  /// Takes back what was lent. An allocation that a tensor still holds moves to a copy.
  Status reclaim();

  /// By slot. The windows reach nothing.
  std::span<const Region> regions() const { return regions_; }
  /// The allocation in a slot, or null.
  const Extent* allocation(std::uint64_t slot) const;
  std::byte* constants() const { return constants_.data(); }

 private:
  std::vector<Region> regions_;
  std::vector<Extent> extents_;
  std::vector<Storage> storage_;
  Storage constants_;
  std::size_t constant_bytes_ = 0;
  /// By slot.
  std::map<std::uint64_t, std::shared_ptr<Storage>> lent_;
};

}  // namespace wattlab::jit::simt
