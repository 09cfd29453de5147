#include "core/jit/mlir/host/heap.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>

#include "core/tensor/tensor.h"

namespace wattlab::jit {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t max_spare_bytes = std::size_t{256} << 20;
/// A fresh guarded block costs system calls, page faults, and three of the 65,530 mappings that
/// Linux allows a process. One launch makes no more once it has made this many, or this much.
constexpr std::size_t max_guarded_blocks = 4096;
constexpr std::size_t max_guarded_bytes = std::size_t{2} << 30;
constexpr std::size_t max_guarded_spares = 16;
constexpr std::size_t max_guarded_spare_size = max_spare_bytes / max_guarded_spares;
constexpr std::size_t max_guarded_alignment = 4096;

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
  const std::scoped_lock lock(mutex_);
  if (guard_ != Guard::none) {
    if (void* block = allocate_guarded(size, std::bit_ceil(alignment))) return block;
  }
  alignment = std::bit_ceil(std::max(alignment, cache_line));
  size = std::max(cache_line, (size + cache_line - 1) / cache_line * cache_line);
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

void* Heap::allocate_guarded(std::size_t size, std::size_t alignment) {
  if (alignment > max_guarded_alignment) return nullptr;
  if (guard_ == Guard::aligned) alignment = std::max(alignment, cache_line);
  const auto spare = std::ranges::find_if(guarded_spares_, [&](const auto& block) {
    return block->bytes().size() == size &&
           reinterpret_cast<std::uintptr_t>(block->bytes().data()) % alignment == 0;
  });
  std::unique_ptr<GuardedBlock> block;
  if (spare == guarded_spares_.end()) {
    if (blocks_made_ == max_guarded_blocks || bytes_made_ > max_guarded_bytes) return nullptr;
    ++blocks_made_;
    bytes_made_ += size;
    block = GuardedBlock::make(size, alignment);
    if (!block) return nullptr;
  } else {
    block = std::move(*spare);
    guarded_spares_.erase(spare);
  }
  void* start = block->bytes().data();
  guarded_.emplace(start, std::move(block));
  return start;
}

void Heap::release(void* block) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = live_.find(block); found != live_.end()) {
    keep(block, found->second);
    live_.erase(found);
  } else if (auto guarded = guarded_.extract(block)) {
    if (!overrun_) overrun_ = guarded.mapped()->overrun();
    if (guarded.mapped()->bytes().size() > max_guarded_spare_size) return;
    if (guarded_spares_.size() == max_guarded_spares)
      guarded_spares_.erase(guarded_spares_.begin());
    guarded_spares_.push_back(std::move(guarded.mapped()));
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

void Heap::set_guard(Guard guard) {
  release_all();
  guarded_.clear();
  guarded_spares_.clear();
  blocks_made_ = bytes_made_ = 0;
  overrun_.reset();
  guard_ = guard;
}

std::optional<Overrun> Heap::overrun() const {
  for (const auto& [start, block] : guarded_) {
    if (const auto found = block->overrun()) return found;
  }
  return overrun_;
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
