#include "core/jit/ptx/runtime/fragment.h"

namespace wattlab::jit::simt {

std::uint64_t Fragment::get(const Row* registers, int lane, int element) const {
  if (bits_ == 64) return registers[element].get<std::uint64_t>(lane);
  const int at = element * bits_;
  return registers[at / 32].get<std::uint32_t>(lane) >> at % 32 & (~0U >> (32 - bits_));
}

void Fragment::put(Row* registers, int lane, int element, std::uint64_t value) const {
  if (bits_ == 64) return registers[element].set(lane, value);
  const int at = element * bits_;
  Row& row = registers[at / 32];
  const std::uint32_t earlier = at % 32 == 0 ? 0 : row.get<std::uint32_t>(lane);
  row.set<std::uint32_t>(lane, earlier | value << at % 32);
}

void Fragment::unpack(const Row* registers, int index, Strip& strip) const {
  const int bits = bits_ == 1 ? 32 : bits_;
  const std::uint32_t mask = ~0U >> (32 - bits);
  Line* line = strip.data();
  for (int tile = index; tile < this->registers(); tile += rows_ / 8) {
    const auto words = registers[tile].words();
    for (int lane = 0; lane < 4; ++lane) {
      for (int shift = 0; shift < 32; shift += bits, ++line) {
        for (int i = 0; i < line_size; ++i) (*line)[i] = words[i * 4 + lane] >> shift & mask;
      }
    }
  }
}

void Fragment::unpack_sums(const Row* registers, int index, std::span<Line> sums) const {
  for (int down = 0; down < rows_ / 8; ++down) {
    const int tile = index * (rows_ / 8) + down;
    std::array<std::uint32_t, 64> cells;
    if (bits_ == 16) {
      for (int at = 0; at < 64; ++at) cells[at] = registers[tile].get<std::uint16_t>(at);
    } else {
      for (int lane = 0; lane < warp_size; ++lane) {
        cells[2 * lane] = registers[2 * tile].get<std::uint32_t>(lane);
        cells[2 * lane + 1] = registers[2 * tile + 1].get<std::uint32_t>(lane);
      }
    }
    std::memcpy(&sums[down * 8], &cells, sizeof cells);
  }
}

void Fragment::pack_sums(std::span<const Line> sums, int index, Row* registers) const {
  for (int down = 0; down < rows_ / 8; ++down) {
    const int tile = index * (rows_ / 8) + down;
    std::array<std::uint32_t, 64> cells;
    std::memcpy(&cells, &sums[down * 8], sizeof cells);
    if (bits_ == 16) {
      for (int at = 0; at < 64; ++at) registers[tile].set<std::uint16_t>(at, cells[at]);
    } else {
      for (int lane = 0; lane < warp_size; ++lane) {
        registers[2 * tile].set(lane, cells[2 * lane]);
        registers[2 * tile + 1].set(lane, cells[2 * lane + 1]);
      }
    }
  }
}

}  // namespace wattlab::jit::simt
