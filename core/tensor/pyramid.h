#pragma once

#include <algorithm>
#include <limits>

#include "core/tensor/slice.h"

namespace wattlab {

/// The extremes of some values.
struct Extent {
  /// Of those that are finite.
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  bool nan = false;
  bool plus_infinity = false;
  bool minus_infinity = false;

  bool has_finite() const { return low <= high; }
  bool has_special() const { return nan || plus_infinity || minus_infinity; }
  /// Where a value lies, from 0 at `low` to 1 at `high`.
  double share_of(double value) const {
    const double span = high - low;
    if (span > std::numeric_limits<double>::max()) {
      return (value / 2 - low / 2) / (high / 2 - low / 2);
    }
    return span > 0 ? (value - low) / span : 0.5;
  }
  double at_share(double share) const { return low * (1 - share) + high * share; }

  void add(std::span<const double> values);
  void add(const Extent& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
    nan |= other.nan;
    plus_infinity |= other.plus_infinity;
    minus_infinity |= other.minus_infinity;
  }

  bool operator==(const Extent&) const = default;
};

/// Some rows or columns, side by side.
struct Stretch {
  std::size_t first = 0;
  std::size_t count = 0;

  std::size_t end() const { return first + count; }
  /// The nth of that many parts, which differ in length by one at most.
  Stretch part(std::size_t nth, std::size_t parts) const {
    const std::size_t from = nth * count / parts;
    return {first + from, (nth + 1) * count / parts - from};
  }
  bool operator==(const Stretch&) const = default;
};

/// A slice's extremes at ever coarser scales, so that drawing it takes a time that depends on the
/// pixels and not on the elements. It needs about half a byte for each element.
class Pyramid {
 public:
  /// Empty if it was stopped.
  static std::optional<Pyramid> build(Slice slice, const Watch& watch);

  const Slice& slice() const { return slice_; }
  const Extent& extent() const { return extent_; }

  /// Shares `columns` out among `cells`, of which there may not be more, and gives each the extent
  /// of its part of `rows`. A cell may take in close neighbours, but misses nothing of its own.
  void reduce(Stretch rows, Stretch columns, std::span<Extent> cells) const;

 private:
  /// A cell stands for 2^row_shift rows of 2^column_shift columns.
  struct Level {
    int row_shift = 0;
    int column_shift = 0;
    std::size_t height = 0;
    std::size_t width = 0;
    std::vector<Extent> cells;

    bool halve_rows();
    bool halve_columns();
  };

  Level first_level() const;
  void add_coarser_levels();
  void reduce_elements(Stretch rows, Stretch columns, std::span<Extent> cells) const;

  Slice slice_;
  Extent extent_;
  std::vector<Level> levels_;
};

/// The position in an area whose value is furthest from `usual`; NaN is furthest of all.
std::optional<std::size_t> find_peak(const Slice& slice, Stretch rows, Stretch columns,
                                     double usual);

}  // namespace wattlab
