#pragma once

#include <cstddef>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "core/jit/mlir/host/guarded_block.h"

namespace wattlab::jit {

/// The memory that one kernel allocates. Freed blocks are used again, so that a launch does not
/// pay for page faults, and blocks that a launch leaves behind can be taken back.
class Heap {
 public:
  Heap() = default;
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  /// Aligned to a cache line at least, except under Guard::exact. Null if there is no memory.
  void* allocate(std::size_t size, std::size_t alignment);
  /// Also takes a block from the system's `malloc`.
  void release(void* block);
  void release_all();

  /// Releases all blocks, and sets how the next are guarded.
  void set_guard(Guard guard);
  /// Of any guarded block since then.
  std::optional<Overrun> overrun() const;

 private:
  void* allocate_guarded(std::size_t size, std::size_t alignment);
  void keep(void* block, std::size_t size);
  void free_spares();

  std::mutex mutex_;
  std::unordered_map<void*, std::size_t> live_;
  std::unordered_map<std::size_t, std::vector<void*>> spares_;
  std::size_t spare_bytes_ = 0;

  Guard guard_ = Guard::none;
  std::unordered_map<void*, std::unique_ptr<GuardedBlock>> guarded_;
  /// The latest is last.
  std::vector<std::unique_ptr<GuardedBlock>> guarded_spares_;
  std::size_t blocks_made_ = 0;
  std::size_t bytes_made_ = 0;
  /// Of a block that has been released.
  std::optional<Overrun> overrun_;
};

}  // namespace wattlab::jit
