#pragma once

#include <functional>
#include <stop_token>

#include "core/tensor/compare.h"

namespace wattlab {

enum class Shown {
  got,
  expected,
  /// got − expected; 0 where they are the same NaN or infinity.
  difference,
  /// The size of the difference where it is past the tolerance, and otherwise 0.
  error,
};

/// A tensor's elements, or how they differ from those expected, worked out as they are read.
struct Values {
  Tensor got;
  /// Of the same size. Needed for all but Shown::got.
  std::optional<Tensor> expected;
  Tolerance tolerance;
  Shown shown = Shown::got;

  Values as(Shown other) const { return {got, expected, tolerance, other}; }
  const Shape& shape() const { return got.shape(); }
  bool are_integers() const;
  bool is_wrong(std::size_t index) const;
  /// With every digit that the element has.
  std::string text(std::size_t index) const;
  double at(std::size_t index) const;
  void read(std::size_t first, std::size_t stride, std::span<double> into) const;
};

/// The axes that run down and across, and where the others are held.
struct Slicing {
  std::optional<std::size_t> rows;
  std::optional<std::size_t> columns;
  /// A coordinate for every axis. Those of the rows and the columns are ignored.
  Shape place;

  bool is_held(std::size_t axis) const { return axis != rows && axis != columns; }
  bool operator==(const Slicing&) const = default;
};

/// Whether an axis of this length can hold red, green and blue, and perhaps a fourth value.
inline bool is_colour_length(std::int64_t length) { return length == 3 || length == 4; }
/// The last two axes longer than 1, or the first two of [h, w, 3] or [h, w, 4] for a `picture`.
Slicing default_slicing(const Shape& shape, bool picture);
/// A row length that folds `count` elements into about a square.
std::size_t square_width(std::size_t count);
/// Reads a row-major index, "17", or coordinates, "[1, 2]" or "1 2".
Result<std::size_t> parse_index(std::string_view text, const Shape& shape);

/// Some of a tensor's values in reading order, cut into rows of which the last may be short. Its
/// own elements have a *position*, and the tensor's an *index*. Copies no element.
class Slice {
 public:
  Slice() = default;
  /// All of the values, in one row.
  explicit Slice(Values values);
  Slice(Values values, const Slicing& slicing);
  Slice folded(std::size_t width) const;

  const Values& values() const { return values_; }
  std::size_t size() const { return size_; }
  std::size_t width() const { return width_; }
  std::size_t height() const { return (size_ + width_ - 1) / width_; }

  std::size_t index_at(std::size_t position) const;
  std::optional<std::size_t> position_of(std::size_t index) const;
  void read(std::size_t position, std::span<double> into) const;

 private:
  Values values_;
  std::size_t size_ = 0;
  std::size_t width_ = 1;
  /// In the tensor, the slice is evenly spaced runs of evenly spaced elements.
  std::size_t offset_ = 0;
  std::size_t run_length_ = 1;
  std::size_t run_stride_ = 1;
  std::size_t stride_ = 1;
};

/// Lets a long pass over elements be followed and stopped.
struct Watch {
  std::stop_token stop;
  std::function<void(double fraction)> progress;

  /// Reports the progress, and gives false once the work should stop.
  bool goes_on(std::size_t done, std::size_t total) const;
};

/// Calls `visit(position, values)` for each stretch of the slice in turn. False if it was stopped.
bool scan(const Slice& slice, const Watch& watch,
          const std::function<void(std::size_t, std::span<const double>)>& visit);

}  // namespace wattlab
