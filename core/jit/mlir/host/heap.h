#pragma once

#include <cstddef>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace wattlab::jit {

/// The memory that one kernel allocates. Freed blocks are used again, so that a launch does not
/// pay for page faults, and blocks that a launch leaves behind can be taken back.
class Heap {
 public:
  Heap() = default;
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  /// Aligned to at least 64 bytes. Null if there is no memory.
  void* allocate(std::size_t size, std::size_t alignment);
  /// Also takes a block from the system's `malloc`.
  void release(void* block);
  void release_all();

 private:
  void keep(void* block, std::size_t size);
  void free_spares();

  std::mutex mutex_;
  std::unordered_map<void*, std::size_t> live_;
  std::unordered_map<std::size_t, std::vector<void*>> spares_;
  std::size_t spare_bytes_ = 0;
};

}  // namespace wattlab::jit
