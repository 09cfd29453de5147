#include "core/jit/ptx/runtime/shadow.h"

namespace wattlab::jit::simt {

Cell* GlobalShadow::coalesced(std::uint64_t address) {
  Line& line = line_at(address);
  return line.is_split ? nullptr : &line.whole;
}

void GlobalShadow::refine(Line& line, std::size_t sector, int shift) {
  auto finer = std::make_unique<Cell[]>(sector_bytes >> shift);
  if (const Cell* coarse = line.sectors[sector].get()) {
    for (std::uint32_t i = 0; i < sector_bytes >> shift; ++i) {
      finer[i] = coarse[i << shift >> line.shifts[sector]];
    }
  }
  line.sectors[sector] = std::move(finer);
  line.shifts[sector] = shift;
}

void GlobalShadow::split(Line& line) {
  constexpr int sector_words = sector_bytes / 4;
  line.is_split = true;
  if (line.whole.written() == 0 && line.whole.read.time == 0) return;
  for (int lane = 0; lane < warp_size; ++lane) {
    if (lane % sector_words == 0) refine(line, lane / sector_words, 2);
    Cell& cell = line.sectors[lane / sector_words][lane % sector_words];
    cell = line.whole;
    for (Touch* touch : {&cell.write, &cell.read, &cell.earlier_read}) touch->lanes &= bit(lane);
  }
}

void GlobalShadow::forget(DeviceRange range) {
  constexpr std::uint32_t piece = 16;
  for (std::uint64_t at = range.address; at < range.address + range.size; at += piece) {
    if (pages_.contains(at / page_bytes)) std::ranges::fill(cells(at, piece), Cell{});
  }
}

void GlobalShadow::clear() {
  pages_.clear();
  last_number_ = 0;
}

}  // namespace wattlab::jit::simt
