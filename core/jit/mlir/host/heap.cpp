#include "core/jit/mlir/host/heap.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>

#include "core/tensor/tensor.h"

namespace wattlab::jit {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t max_spare_bytes = std::size_t{256} << 20;

void* allocate_fresh(std::size_t size, std::size_t alignment) {
  const bool is_huge = size >= huge_page;
  void* block = nullptr;
  if (::posix_memalign(&block, is_huge ? std::max(alignment, huge_page) : alignment, size) != 0) {
    return nullptr;
  }
#ifdef MADV_HUGEPAGE
  if (is_huge) ::madvise(block, size, MADV_HUGEPAGE);
#endif
  return block;
}

}  // namespace

Heap::~Heap() {
  release_all();
  free_spares();
}

void* Heap::allocate(std::size_t size, std::size_t alignment) {
  if (size > max_tensor_bytes) return nullptr;
  alignment = std::bit_ceil(std::max(alignment, cache_line));
  size = std::max(cache_line, (size + cache_line - 1) / cache_line * cache_line);
  const std::scoped_lock lock(mutex_);
  void* block = nullptr;
  const auto spare = spares_.find(size);
  if (spare != spares_.end() && !spare->second.empty() &&
      reinterpret_cast<std::uintptr_t>(spare->second.back()) % alignment == 0) {
    block = spare->second.back();
    spare->second.pop_back();
    spare_bytes_ -= size;
  } else {
    if (spare_bytes_ > max_spare_bytes) free_spares();
    block = allocate_fresh(size, alignment);
  }
  if (block != nullptr) live_.emplace(block, size);
  return block;
}

void Heap::release(void* block) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = live_.find(block); found != live_.end()) {
    keep(block, found->second);
    live_.erase(found);
  } else {
    std::free(block);
  }
}

void Heap::release_all() {
  const std::scoped_lock lock(mutex_);
  if (live_.empty()) return;
  for (const auto& [block, size] : live_) keep(block, size);
  live_.clear();
}

void Heap::keep(void* block, std::size_t size) {
  spares_[size].push_back(block);
  spare_bytes_ += size;
}

void Heap::free_spares() {
  for (const auto& [size, blocks] : spares_) {
    for (void* block : blocks) std::free(block);
  }
  spares_.clear();
  spare_bytes_ = 0;
}

}  // namespace wattlab::jit
