#include "core/tensor/slice.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/base/text.h"

namespace wattlab {
namespace {

__extension__ using Wide = __int128;

/// Small enough to stay in the first-level cache.
constexpr std::size_t stretch = 2048;

template <typename Stored, typename Convert = std::identity>
void widen(const Tensor& tensor, std::size_t first, std::size_t stride, std::span<double> into,
           Convert convert = {}) {
  const std::byte* from = tensor.bytes().data() + first * sizeof(Stored);
  const auto load = [&](std::size_t element) {
    Stored stored;
    std::memcpy(&stored, from + element * sizeof stored, sizeof stored);
    return static_cast<double>(convert(stored));
  };
  // Apart, so that the usual case is vectorized.
  if (stride == 1) {
    for (std::size_t i = 0; i < into.size(); ++i) into[i] = load(i);
  } else {
    for (std::size_t i = 0; i < into.size(); ++i) into[i] = load(i * stride);
  }
}

void read_tensor(const Tensor& tensor, std::size_t first, std::size_t stride,
                 std::span<double> into) {
  switch (tensor.type()) {
    using enum ElementType;
    case boolean:
      return widen<std::uint8_t>(tensor, first, stride, into, [](int byte) { return byte != 0; });
    case i8:
      return widen<std::int8_t>(tensor, first, stride, into);
    case i16:
      return widen<std::int16_t>(tensor, first, stride, into);
    case i32:
      return widen<std::int32_t>(tensor, first, stride, into);
    case i64:
      return widen<std::int64_t>(tensor, first, stride, into);
    case u8:
      return widen<std::uint8_t>(tensor, first, stride, into);
    case u16:
      return widen<std::uint16_t>(tensor, first, stride, into);
    case u32:
      return widen<std::uint32_t>(tensor, first, stride, into);
    case u64:
      return widen<std::uint64_t>(tensor, first, stride, into);
    case f16:
      return widen<std::uint16_t>(tensor, first, stride, into, f16_to_float);
    case bf16:
      return widen<std::uint16_t>(tensor, first, stride, into, bf16_to_float);
    case e4m3:
      return widen<std::uint8_t>(tensor, first, stride, into, e4m3_to_float);
    case e5m2:
      return widen<std::uint8_t>(tensor, first, stride, into, e5m2_to_float);
    case f32:
      return widen<float>(tensor, first, stride, into);
    case f64:
      return widen<double>(tensor, first, stride, into);
  }
}

Wide exact_difference(const Values& values, std::size_t index) {
  const auto to_wide = [](auto number) { return static_cast<Wide>(number); };
  return std::visit(to_wide, values.got.at(index)) -
         std::visit(to_wide, values.expected->at(index));
}

bool same_bytes(const Tensor& a, const Tensor& b, std::size_t first, std::size_t count) {
  const std::size_t each = size_of(a.type());
  return a.type() == b.type() &&
         std::memcmp(&a.bytes()[first * each], &b.bytes()[first * each], count * each) == 0;
}

/// Reads differences, no more than a stretch of them.
void subtract(const Values& values, std::size_t first, std::size_t stride, std::span<double> into) {
  if (stride == 1 && same_bytes(values.got, *values.expected, first, into.size())) {
    std::ranges::fill(into, 0.0);
    return;
  }
  read_tensor(values.got, first, stride, into);
  std::array<double, stretch> want;
  read_tensor(*values.expected, first, stride, std::span(want).first(into.size()));
  const bool integers = values.are_integers();
  for (std::size_t i = 0; i < into.size(); ++i) {
    double difference = into[i] - want[i];
    // A double holds only 53 bits of an integer.
    if (integers && std::abs(into[i]) + std::abs(want[i]) >= 0x1p53) {
      difference = static_cast<double>(exact_difference(values, first + i * stride));
    } else if (std::isnan(difference) &&
               (into[i] == want[i] || (std::isnan(into[i]) && std::isnan(want[i])))) {
      difference = 0;
    }
    if (values.shown == Shown::error && difference != 0) {
      const auto [relative, absolute] = values.tolerance;
      const double error = std::abs(difference);
      difference = !std::isfinite(error) ? std::numeric_limits<double>::infinity()
                   : error <= absolute + relative * std::abs(want[i]) ? 0
                                                                      : error;
    }
    into[i] = difference;
  }
}

}  // namespace

bool Values::are_integers() const {
  return (shown == Shown::expected || !is_float(got.type())) &&
         (shown == Shown::got || !is_float(expected->type()));
}

bool Values::is_wrong(std::size_t index) const {
  return expected && !within(got.at(index), expected->at(index), tolerance);
}

std::string Values::text(std::size_t index) const {
  if (shown == Shown::got) return format_element(got.at(index), got.type());
  if (shown == Shown::expected) return format_element(expected->at(index), expected->type());
  if (shown == Shown::difference && are_integers()) {
    return fmt::format("{}", exact_difference(*this, index));
  }
  return fmt::format("{:.6g}", at(index));
}

double Values::at(std::size_t index) const {
  double value = 0;
  read(index, 1, {&value, 1});
  return value;
}

void Values::read(std::size_t first, std::size_t stride, std::span<double> into) const {
  if (shown == Shown::got || shown == Shown::expected) {
    return read_tensor(shown == Shown::got ? got : *expected, first, stride, into);
  }
  for (std::size_t done = 0; done < into.size(); done += stretch) {
    subtract(*this, first + done * stride, stride,
             into.subspan(done, std::min(stretch, into.size() - done)));
  }
}

Slicing default_slicing(const Shape& shape, bool picture) {
  Slicing slicing{.place = Shape(shape.size())};
  if (picture && (shape.size() == 2 || (shape.size() == 3 && is_colour_length(shape[2])))) {
    return {0, 1, slicing.place};
  }
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  // Nobody wants a tall image's three channels as their columns.
  constexpr std::int64_t least_image_side = 16;
  if (axes.size() > 2 && is_colour_length(shape[axes.back()]) &&
      std::min(shape[axes.end()[-2]], shape[axes.end()[-3]]) >= least_image_side) {
    axes.pop_back();
  }
  if (!axes.empty()) slicing.columns = axes.back();
  if (axes.size() > 1) slicing.rows = axes.end()[-2];
  return slicing;
}

std::size_t square_width(std::size_t count) {
  const auto side = static_cast<std::size_t>(std::llround(std::sqrt(count)));
  return side > 0 && side * side == count ? side : std::bit_ceil(side);
}

Result<std::size_t> parse_index(std::string_view text, const Shape& shape) {
  std::string spaced(text);
  std::ranges::replace_if(
      spaced, [](char c) { return std::string_view("[](),").find(c) != std::string_view::npos; },
      ' ');
  std::vector<std::size_t> numbers;
  for (const std::string_view part : split(spaced, ' ')) {
    if (part.empty()) continue;
    const auto number = parse_integer<std::size_t>(part);
    if (!number) return fail("'{:.20}' is not an index", part);
    numbers.push_back(*number);
  }
  const std::size_t size = TRY(byte_size(ElementType::u8, shape));
  if (numbers.size() == 1) {
    if (numbers[0] < size) return numbers[0];
    return fail("{} is past the end of {}", numbers[0], counted(size, "element"));
  }
  if (numbers.size() != shape.size()) {
    return fail("give an index, or a coordinate for each axis of {}", format_shape(shape));
  }
  std::size_t index = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (numbers[axis] >= static_cast<std::size_t>(shape[axis])) {
      return fail("{} is past the end of axis {} of {}", numbers[axis], axis, format_shape(shape));
    }
    index = index * shape[axis] + numbers[axis];
  }
  return index;
}

Slice::Slice(Values values)
    : values_(std::move(values)),
      size_(values_.got.size()),
      width_(std::max<std::size_t>(size_, 1)),
      run_length_(width_),
      run_stride_(width_) {}

Slice::Slice(Values values, const Slicing& slicing) : values_(std::move(values)) {
  if (values_.got.size() == 0) return;
  const Shape& shape = values_.shape();
  std::size_t runs = 1;
  std::size_t step = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; step *= shape[axis]) {
    if (axis == slicing.columns) {
      run_length_ = shape[axis];
      stride_ = step;
    } else if (axis == slicing.rows) {
      runs = shape[axis];
      run_stride_ = step;
    } else {
      offset_ += slicing.place.at(axis) * step;
    }
  }
  width_ = run_length_;
  size_ = runs * run_length_;
  if (run_length_ == 1) stride_ = run_stride_;
  // Runs that follow on from each other are read faster as one.
  if (runs == 1 || run_stride_ == run_length_ * stride_) {
    run_length_ = size_;
    run_stride_ = size_ * stride_;
  }
}

Slice Slice::folded(std::size_t width) const {
  Slice slice = *this;
  slice.width_ = std::clamp<std::size_t>(width, 1, std::max<std::size_t>(size_, 1));
  return slice;
}

std::size_t Slice::index_at(std::size_t position) const {
  return offset_ + position / run_length_ * run_stride_ + position % run_length_ * stride_;
}

std::optional<std::size_t> Slice::position_of(std::size_t index) const {
  if (size_ == 0 || index < offset_) return std::nullopt;
  const std::size_t runs = size_ / run_length_;
  const std::size_t position = (index - offset_) / run_stride_ % runs * run_length_ +
                               (index - offset_) / stride_ % run_length_;
  return index_at(position) == index ? std::optional(position) : std::nullopt;
}

void Slice::read(std::size_t position, std::span<double> into) const {
  while (!into.empty()) {
    const std::size_t count = std::min(into.size(), run_length_ - position % run_length_);
    values_.read(index_at(position), stride_, into.first(count));
    position += count;
    into = into.subspan(count);
  }
}

bool Watch::goes_on(std::size_t done, std::size_t total) const {
  if (progress) progress(static_cast<double>(done) / static_cast<double>(total));
  return !stop.stop_requested();
}

bool scan(const Slice& slice, const Watch& watch,
          const std::function<void(std::size_t, std::span<const double>)>& visit) {
  std::array<double, stretch> buffer;
  for (std::size_t position = 0; position < slice.size(); position += stretch) {
    if (!watch.goes_on(position, slice.size())) return false;
    const auto values = std::span(buffer).first(std::min(stretch, slice.size() - position));
    slice.read(position, values);
    visit(position, values);
  }
  return true;
}

}  // namespace wattlab
