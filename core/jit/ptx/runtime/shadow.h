#pragma once

#include <array>
#include <memory>
#include <span>
#include <unordered_map>

#include "core/jit/ptx/runtime/ordering.h"

namespace wattlab::jit::simt {

/// What the sanitizer remembers of some bytes that have always been accessed together.
struct Cell {
  /// The last plain write. It has several lanes if they all wrote one value.
  Touch write;
  /// The last atomic or volatile write since.
  Touch update;
  Touch read;
  /// By other threads than `read`.
  Touch earlier_read;

  Time written() const { return std::max<Time>(write.time, update.time); }

  /// `has_room` says that `earlier_read` can race with no more than `read` can.
  void note_read(const Touch& touch, bool has_room) {
    if (read.time == touch.time) {
      read.lanes |= touch.lanes;
      return;
    }
    const bool other_warp = read.warp != touch.warp;
    if (has_room ? other_warp || read.lanes != touch.lanes
                 : other_warp && earlier_read.warp == touch.warp) {
      earlier_read = read;
    }
    read = touch;
  }
};

/// The cells of global memory, made as it is touched and no finer than its accesses.
class GlobalShadow {
 public:
  static constexpr std::uint64_t line_bytes = std::uint64_t{4} * warp_size;

  /// One cell for an aligned line in which lane `i` stands for word `i`. Null once the line has
  /// been accessed in any other way.
  Cell* coalesced(std::uint64_t address);
  /// For an aligned access of at most 32 bytes.
  std::span<Cell> cells(std::uint64_t address, std::uint32_t bytes);
  /// For memory that gets a new owner.
  void forget(DeviceRange range);
  void clear();

 private:
  static constexpr std::uint32_t sector_bytes = 32;
  static constexpr std::uint64_t page_bytes = 4096;

  struct Line {
    Cell whole;
    std::array<std::unique_ptr<Cell[]>, line_bytes / sector_bytes> sectors;
    /// Of the bytes in a cell of each sector.
    std::array<std::uint8_t, line_bytes / sector_bytes> shifts{};
    bool is_split = false;
  };
  using Page = std::array<Line, page_bytes / line_bytes>;

  Line& line_at(std::uint64_t address);
  static void split(Line& line);
  static void refine(Line& line, std::size_t sector, int shift);

  std::unordered_map<std::uint64_t, Page> pages_;
  /// The page of the last access. Page 0 holds no memory.
  std::uint64_t last_number_ = 0;
  Page* last_ = nullptr;
};

inline GlobalShadow::Line& GlobalShadow::line_at(std::uint64_t address) {
  if (address / page_bytes != last_number_) {
    last_number_ = address / page_bytes;
    last_ = &pages_[last_number_];
  }
  return (*last_)[address % page_bytes / line_bytes];
}

inline std::span<Cell> GlobalShadow::cells(std::uint64_t address, std::uint32_t bytes) {
  Line& line = line_at(address);
  if (!line.is_split) split(line);
  const std::size_t sector = address % line_bytes / sector_bytes;
  const int wanted = std::countr_zero(bytes);
  if (!line.sectors[sector] || line.shifts[sector] > wanted) refine(line, sector, wanted);
  const int shift = line.shifts[sector];
  return {&line.sectors[sector][address % sector_bytes >> shift], bytes >> shift};
}

}  // namespace wattlab::jit::simt
