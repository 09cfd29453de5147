#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <span>

namespace wattlab::telemetry {

inline constexpr std::size_t block_rows = 256;
inline constexpr std::size_t group_rows = 16;

/// Both NaN where no row has a value.
struct Bounds {
  double low = std::numeric_limits<double>::quiet_NaN();
  double high = std::numeric_limits<double>::quiet_NaN();
};

/// A block of values, each stored as a count of steps above the least, in as few bits as their
/// spread needs: none for a constant. The bounds of each group of rows follow them, so that a chart
/// can pass over the rows.
class PackedColumn {
 public:
  /// Every row absent.
  PackedColumn() = default;
  /// NaN is absent. A step is `resolution`, or more where that would take over `max_bits` (≤ 32).
  PackedColumn(std::span<const double, block_rows> values, double resolution, int max_bits);

  double operator[](std::size_t row) const { return decode(row); }
  Bounds bounds() const { return bounds_; }
  Bounds group_bounds(std::size_t group) const {
    return {decode(block_rows + 2 * group), decode(block_rows + 2 * group + 1)};
  }
  /// Every row has the same value, or none has any.
  bool is_constant() const { return bits_ == 0; }
  /// On the heap.
  std::size_t bytes() const;

 private:
  double decode(std::size_t slot) const {
    if (bits_ == 0) return bounds_.low;
    std::uint64_t word = 0;
    std::memcpy(&word, &codes_[slot * bits_ / 8], sizeof word);
    const auto code = static_cast<std::int64_t>(word >> (slot * bits_ % 8) & ((1ULL << bits_) - 1));
    return code == 0 ? Bounds().low : bounds_.low + static_cast<double>(code - 1) * step_;
  }
  void store(std::size_t slot, std::uint64_t code);

  Bounds bounds_;
  double step_ = 0;
  std::unique_ptr<std::uint8_t[]> codes_;
  std::uint8_t bits_ = 0;
};

}  // namespace wattlab::telemetry
