#include "core/tensor/compare.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/base/files.h"
#include "core/base/text.h"

namespace wattlab {
namespace {

/// Integers are subtracted exactly, since a double holds only 53 of their bits.
double distance(Number a, Number b) {
  if (!std::holds_alternative<double>(a) && !std::holds_alternative<double>(b)) {
    __extension__ using Wide = __int128;
    const auto widen = [](auto n) { return static_cast<Wide>(n); };
    return std::abs(static_cast<double>(std::visit(widen, a) - std::visit(widen, b)));
  }
  const double x = to_double(a);
  const double y = to_double(b);
  if (x == y || (std::isnan(x) && std::isnan(y))) return 0;
  return std::isnan(x - y) ? std::numeric_limits<double>::infinity() : std::abs(x - y);
}

bool allows(Tolerance tolerance, double error, Number want) {
  return error == 0 ||
         (std::isfinite(error) &&
          error <= tolerance.absolute + tolerance.relative * std::abs(to_double(want)));
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// Adds the elements from `begin` to before `end`, which `pair_at` gives as a Difference.
template <typename PairAt>
void compare_stretch(std::size_t begin, std::size_t end, Tolerance tolerance,
                     Comparison& comparison, PairAt pair_at) {
  const std::optional<Difference>& worst = comparison.worst;
  double worst_error = worst ? distance(worst->got, worst->want) : 0;
  for (std::size_t i = begin; i < end; ++i) {
    const Difference pair = pair_at(i);
    const double error = distance(pair.got, pair.want);
    comparison.largest_error = std::max(comparison.largest_error, error);
    if (allows(tolerance, error, pair.want)) continue;
    ++comparison.mismatches;
    if (error > worst_error) {
      worst_error = error;
      comparison.worst = pair;
    }
  }
}

double f32_at(std::span<const std::byte> bytes, std::size_t index) {
  float value = 0;
  std::memcpy(&value, &bytes[index * sizeof value], sizeof value);
  return value;
}

/// The 16-bit types are summed in f32 and rounded once or twice, so they get 4 half units in the
/// last place. The others get 1024, which is what 4096 equal terms can lose.
double relative_rounding(ElementType type) {
  switch (type) {
    case ElementType::f64:
      return 1e-12;
    case ElementType::f32:
      return 6e-5;
    case ElementType::f16:
      return 2e-3;
    case ElementType::bf16:
      return 1.6e-2;
    default:
      return 0;
  }
}

/// The median magnitude of what is finite and not zero, which a few huge values do not move.
double scale_of(const Tensor& tensor) {
  constexpr std::size_t samples = 1 << 14;
  // An odd step does not keep to one column of a matrix.
  const std::size_t step = (tensor.size() / samples) | 1U;
  std::vector<double> magnitudes;
  for (std::size_t i = 0; i < tensor.size(); i += step) {
    const double magnitude = std::abs(to_double(tensor.at(i)));
    if (magnitude > 0 && std::isfinite(magnitude)) magnitudes.push_back(magnitude);
  }
  if (magnitudes.empty()) return 0;
  const auto middle = magnitudes.begin() + (std::ssize(magnitudes) - 1) / 2;
  std::ranges::nth_element(magnitudes, middle);
  return *middle;
}

}  // namespace

Tolerance default_tolerance(ElementType type, const Tensor& want) {
  if (!is_float(type)) return {};
  const double relative = std::max(relative_rounding(type), relative_rounding(want.type()));
  // Results near zero come from terms of the usual size, and carry their errors.
  double absolute = relative * scale_of(want);
  constexpr double least_f16 = 0x1p-24;
  if (type == ElementType::f16) absolute = std::max(absolute, least_f16);
  // Two digits, so that the printed figure is the one that is used.
  return {relative, parse_double(fmt::format("{:.2g}", absolute)).value_or(absolute)};
}

bool within(Number got, Number want, Tolerance tolerance) {
  return allows(tolerance, distance(got, want), want);
}

Result<Comparison> compare(const Tensor& got, const Tensor& want, Tolerance tolerance) {
  if (squeezed(got.shape()) != squeezed(want.shape())) {
    return fail("the shape is {}, but the expected values have the shape {}",
                format_shape(got.shape()), format_shape(want.shape()));
  }
  Comparison comparison{.elements = got.size()};
  constexpr std::size_t stretch = 1024;
  const bool alike = got.type() == want.type();
  const std::size_t width = size_of(got.type());
  for (std::size_t begin = 0; begin < comparison.elements; begin += stretch) {
    const std::size_t end = std::min(begin + stretch, comparison.elements);
    const auto bytes_of = [&](const Tensor& tensor) {
      return as_chars(tensor.bytes().subspan(begin * width, (end - begin) * width));
    };
    if (alike && bytes_of(got) == bytes_of(want)) continue;
    if (alike && got.type() == ElementType::f32) {
      compare_stretch(begin, end, tolerance, comparison, [&](std::size_t i) {
        return Difference{i, f32_at(got.bytes(), i), f32_at(want.bytes(), i)};
      });
    } else {
      compare_stretch(begin, end, tolerance, comparison,
                      [&](std::size_t i) { return Difference{i, got.at(i), want.at(i)}; });
    }
  }
  return comparison;
}

}  // namespace wattlab
