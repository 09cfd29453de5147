#pragma once

#include <vector>

#include "core/jit/ptx/runtime/access.h"
#include "core/jit/ptx/runtime/in_flight.h"

namespace wattlab::jit::simt {

/// The way to memory of one lane's asynchronous operation. The data move at once; the sanitizer
/// counts the memory as in use until the kernel has waited for the operation.
class AsyncAccess {
 public:
  static constexpr std::uint32_t chunk_bytes = 16;

  AsyncAccess(Warp& warp, const Site& site, int lane);

  /// Both are null after a fault. The first takes an address in the shared window.
  std::byte* shared(Intent intent, std::uint32_t address, std::uint32_t bytes,
                    std::uint32_t alignment = chunk_bytes) {
    return reach(ptx::Space::shared, intent, start_of(Window::shared) + address, bytes, alignment);
  }
  /// `values` are what a write is about to put there.
  std::byte* global(Intent intent, std::uint64_t address, std::uint32_t bytes,
                    const std::byte* values = nullptr) {
    return reach(ptx::Space::global, intent, address, bytes, chunk_bytes, values);
  }
  /// For an aligned address, quickly.
  std::byte* shared_chunk(Intent intent, std::uint32_t address) {
    return address < unchecked_reach_ ? warp_.shared + address
                                      : shared(intent, address, chunk_bytes);
  }

  /// Ends the operation, which the next commit of that queue takes.
  void join_group(Queue queue);
  /// Ends the operation, whose `bytes` count at an mbarrier. False after a fault.
  bool complete_on(std::uint32_t barrier, std::uint32_t bytes);
  /// `what` is as for Block::fault.
  void fault(std::string_view what) const;

 private:
  std::byte* reach(ptx::Space space, Intent intent, std::uint64_t address, std::uint32_t bytes,
                   std::uint32_t alignment, const std::byte* values = nullptr);
  void profile(std::uint64_t address, std::uint32_t bytes) const;

  Warp& warp_;
  int lane_;
  Access access_;
  std::uint64_t unchecked_reach_;
  /// Only under the sanitizer.
  std::vector<Span> spans_;
};

}  // namespace wattlab::jit::simt
