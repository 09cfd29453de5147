#include "core/jit/ptx/runtime/journal.h"

#include <algorithm>
#include <utility>

namespace wattlab::jit::simt {

void Journal::note(const Region& region, std::uint64_t offset) {
  constexpr std::uint64_t page_bytes = 4096;
  const std::uint64_t start = offset / page_bytes * page_bytes;
  std::byte* page = region.host + start;
  if (std::exchange(last_, page) == page) return;
  saved_.try_emplace(page, page, page + std::min(page_bytes, region.reach - start));
}

Journal::Pages Journal::undo() {
  Pages changed = std::exchange(saved_, {});
  last_ = nullptr;
  std::erase_if(changed, [](const auto& page) {
    return std::equal(page.second.begin(), page.second.end(), page.first);
  });
  for (auto& [page, bytes] : changed) std::swap_ranges(bytes.begin(), bytes.end(), page);
  return changed;
}

void Journal::redo(const Pages& pages) {
  for (const auto& [page, bytes] : pages) std::ranges::copy(bytes, page);
}

}  // namespace wattlab::jit::simt
