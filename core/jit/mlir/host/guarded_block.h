#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "core/base/result.h"

namespace wattlab::jit {

inline constexpr std::size_t cache_line = 64;

/// Where the checked launch has its arguments and allocations.
enum class Guard {
  /// In ordinary memory, since no access can be out of bounds.
  none,
  /// Each ends where a guard page starts.
  exact,
  /// Each is aligned to a cache line, and guard bytes fill the gap to the page.
  aligned,
};

/// An access outside a block.
struct Overrun {
  /// In bytes from the block's start.
  std::ptrdiff_t offset = 0;
  std::size_t block_size = 0;

  /// `block` is what to call it, such as "an allocation".
  Failed failure(const Location& location, std::string_view block) const;
};

/// Memory between guard pages. An access to the nearer ones is noted and goes ahead, because a
/// kernel's threads cannot be stopped part-way. One to the farther ones ends the process.
class GuardedBlock {
 public:
  /// Null if the system has no room. `alignment` is a power of two, and at most a page.
  static std::unique_ptr<GuardedBlock> make(std::size_t size, std::size_t alignment);
  GuardedBlock(const GuardedBlock&) = delete;
  GuardedBlock& operator=(const GuardedBlock&) = delete;
  ~GuardedBlock();

  std::span<std::byte> bytes() const { return bytes_; }
  /// A write to a guard byte, or else the first access to a guard page.
  std::optional<Overrun> overrun() const;

 private:
  class FaultHandler;

  GuardedBlock() = default;

  std::span<std::byte> mapping_;
  /// The block's own pages and the nearer guard pages.
  std::span<std::byte> near_;
  std::span<std::byte> before_;
  std::span<std::byte> bytes_;
  std::span<std::byte> after_;
  const std::byte* first_fault_ = nullptr;
};

}  // namespace wattlab::jit
