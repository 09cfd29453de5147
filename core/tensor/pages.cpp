#include "core/tensor/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

namespace wattlab {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

void advise_whole_pages(std::span<std::byte> block, int advice) {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  void* start = block.data();
  std::size_t size = block.size();
  if (std::align(page, page, start, size) != nullptr) ::madvise(start, size / page * page, advice);
}

}  // namespace

void prefer_huge_pages([[maybe_unused]] std::span<std::byte> block) {
#ifdef MADV_HUGEPAGE
  // From this size on, malloc always gives a block a mapping of its own.
  if (block.size() >= 16 * huge_page) advise_whole_pages(block, MADV_HUGEPAGE);
#endif
}

void move_bytes(std::span<std::byte> from, std::span<std::byte> to) {
  for (std::size_t done = 0; done < from.size();) {
    const std::size_t count = std::min(huge_page, from.size() - done);
    std::copy_n(&from[done], count, &to[done]);
    const std::size_t lag = std::min(done, huge_page);
    advise_whole_pages(from.subspan(done - lag, lag + count), MADV_DONTNEED);
    done += count;
  }
}

}  // namespace wattlab
