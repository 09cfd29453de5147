#pragma once

#include <algorithm>

#include "core/jit/ptx/runtime/tensor_core.h"
#include "core/jit/ptx/runtime/warp.h"

namespace wattlab::jit::simt {

/// Where the elements of a matrix are in a warp's registers. Every fragment of mma is a grid of
/// tiles eight rows high: a row belongs to four lanes, each with a run of elements. B is laid out
/// as its transpose. The manual leaves wmma's layout open, so it is the same here.
class Fragment {
 public:
  Fragment(int rows, int columns, ptx::Type type, bool accumulates = false)
      : rows_(rows), columns_(columns), bits_(ptx::bit_width(type)), accumulates_(accumulates) {}

  int bits() const { return bits_; }
  /// Of each lane.
  int elements() const { return rows_ * columns_ / warp_size; }
  int registers() const { return elements() * std::min(bits_, 32) / 32; }

  struct Cell {
    int row;
    int column;
  };
  Cell cell(int lane, int element) const {
    const int tile = element / run();
    return {lane / 4 + 8 * (tile % (rows_ / 8)),
            (tile / (rows_ / 8) * 4 + lane % 4) * run() + element % run()};
  }

  std::uint64_t get(const Row* registers, int lane, int element) const;
  /// Elements must come in order.
  void put(Row* registers, int lane, int element, std::uint64_t value) const;

  /// Of a factor, the eight rows from `8 * index` on.
  void unpack(const Row* registers, int index, Strip& strip) const;
  /// Of an accumulator, the eight columns from `8 * index` on, with a line for each row.
  void unpack_sums(const Row* registers, int index, std::span<Line> sums) const;
  void pack_sums(std::span<const Line> sums, int index, Row* registers) const;

 private:
  int run() const { return accumulates_ ? 2 : std::max(32 / bits_, 1); }

  int rows_;
  int columns_;
  int bits_;
  bool accumulates_;
};

}  // namespace wattlab::jit::simt
