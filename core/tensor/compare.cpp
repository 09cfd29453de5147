#include "core/tensor/compare.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/tensor/doubles.h"
#include "core/tensor/lazy_tensor.h"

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

bool allows(Tolerance tolerance, double error, double want) {
  // With no branch, since the elements that fail may be scattered. The bound may be NaN.
  const double bound = tolerance.absolute + tolerance.relative * std::abs(want);
  return error <= std::max(0.0, std::min(bound, std::numeric_limits<double>::max()));
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// Takes in the elements a few at a time.
class Comparer {
 public:
  static constexpr std::size_t most_at_once = 1024;

  Comparer(const Tensor& got, ElementType wanted, Tolerance tolerance)
      : got_(got), wanted_(wanted), tolerance_(tolerance), comparison_{.elements = got.size()} {}

  void add(std::size_t first, std::span<const std::byte> want) {
    const std::size_t count = want.size() / size_of(wanted_);
    const auto got =
        got_.bytes().subspan(first * size_of(got_.type()), count * size_of(got_.type()));
    if (got_.type() == wanted_ && as_chars(got) == as_chars(want)) return;
    load_doubles(got_.type(), got.data(), std::span(got_values_).first(count));
    load_doubles(wanted_, want.data(), std::span(wanted_values_).first(count));

    const bool are_integers = !is_float(got_.type()) && !is_float(wanted_);
    const double exact_below = are_integers ? 0x1p52 : std::numeric_limits<double>::infinity();
    if (count_if_plain(count, exact_below)) return;
    const auto pair_at = [&](std::size_t i) {
      return Difference{first + i, got_.at(first + i),
                        load_element(wanted_, &want[i * size_of(wanted_)])};
    };
    // Copies, which stay in registers.
    const Tolerance tolerance = tolerance_;
    double largest_error = comparison_.largest_error;
    std::size_t mismatches = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double x = got_values_[i];
      const double y = wanted_values_[i];
      double error = std::abs(x - y);
      if (!(std::abs(x) + std::abs(y) < exact_below)) [[unlikely]] {
        error = are_integers ? distance(pair_at(i).got, pair_at(i).want) : distance(x, y);
      }
      largest_error = std::max(largest_error, error);
      const bool is_wrong = !allows(tolerance, error, y);
      mismatches += is_wrong ? 1 : 0;
      if (error > worst_error_ && is_wrong) [[unlikely]] {
        worst_error_ = error;
        comparison_.worst = pair_at(i);
      }
    }
    comparison_.largest_error = largest_error;
    comparison_.mismatches += mismatches;
  }

  const Comparison& comparison() const { return comparison_; }

 private:
  /// Counts the mismatches in vector code. It gives up on values that set a record or that a double
  /// does not hold, which are rare.
  bool count_if_plain(std::size_t count, double exact_below) {
    const auto [relative, absolute] = tolerance_;
    const double largest = comparison_.largest_error;
    const double worst = worst_error_;
    std::uint64_t mismatches = 0;
    std::uint64_t unusual = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double want = wanted_values_[i];
      const double error = std::abs(got_values_[i] - want);
      const bool is_wrong = !allows({relative, absolute}, error, want);
      mismatches += is_wrong ? 1 : 0;
      unusual |= error <= (is_wrong ? worst : largest) ? 0 : 1;
      unusual |= std::abs(got_values_[i]) + std::abs(want) < exact_below ? 0 : 1;
    }
    if (unusual == 0) comparison_.mismatches += mismatches;
    return unusual == 0;
  }

  const Tensor& got_;
  ElementType wanted_;
  Tolerance tolerance_;
  Comparison comparison_;
  double worst_error_ = 0;
  std::array<double, most_at_once> got_values_{};
  std::array<double, most_at_once> wanted_values_{};
};

/// The 16-bit types are summed in f32 and rounded once or twice, so they get 4 half units in the
/// last place, and FP8 gets 2. The others get 1024, which is what 4096 equal terms can lose.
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
    case ElementType::e4m3:
      return 0.125;
    case ElementType::e5m2:
      return 0.25;
    default:
      return 0;
  }
}

/// The median of the distinct magnitudes that are finite and not zero. Neither a few huge values
/// move it, nor a mask that is most of the tensor.
Result<double> scale_of(const LazyTensor& tensor) {
  constexpr std::size_t samples = 1 << 14;
  const std::size_t width = size_of(tensor.type);
  // An odd step does not keep to one column of a matrix.
  const std::size_t step = (TRY(byte_size(tensor.type, tensor.shape)) / width / samples) | 1U;
  std::vector<double> magnitudes;
  std::size_t next = 0;
  TRY(tensor.scan([&](std::size_t first, std::span<const std::byte> stretch) {
    for (; (next - first) * width < stretch.size(); next += step) {
      const double magnitude =
          std::abs(to_double(load_element(tensor.type, &stretch[(next - first) * width])));
      if (magnitude > 0 && std::isfinite(magnitude)) magnitudes.push_back(magnitude);
    }
  }));
  if (magnitudes.empty()) return 0;
  // A mask that was added to small values differs only in its last bits.
  const auto are_alike = [](double less, double more) { return more - less <= less * 0x1p-16; };
  std::ranges::sort(magnitudes);
  magnitudes.erase(std::unique(magnitudes.begin(), magnitudes.end(), are_alike), magnitudes.end());
  return magnitudes[(magnitudes.size() - 1) / 2];
}

}  // namespace

Tolerance default_tolerance(ElementType type, const Tensor& want) {
  return default_tolerance(type, LazyTensor::of(want)).value();
}

Result<Tolerance> default_tolerance(ElementType type, const LazyTensor& want) {
  if (!is_float(type)) return Tolerance();
  const double relative = std::max(relative_rounding(type), relative_rounding(want.type));
  // Results near zero come from terms of the usual size, and carry their errors.
  double absolute = relative * TRY(scale_of(want));
  constexpr double least_f16 = 0x1p-24;
  if (type == ElementType::f16) absolute = std::max(absolute, least_f16);
  // Two digits, so that the printed figure is the one that is used.
  return Tolerance{relative, parse_double(fmt::format("{:.2g}", absolute)).value_or(absolute)};
}

bool within(Number got, Number want, Tolerance tolerance) {
  return allows(tolerance, distance(got, want), to_double(want));
}

Result<Comparison> compare(const Tensor& got, const Tensor& want, Tolerance tolerance) {
  return compare(got, LazyTensor::of(want), tolerance);
}

Result<Comparison> compare(const Tensor& got, const LazyTensor& want, Tolerance tolerance) {
  if (squeezed(got.shape()) != squeezed(want.shape)) {
    return fail("the shape is {}, but the expected values have the shape {}",
                format_shape(got.shape()), format_shape(want.shape));
  }
  Comparer comparer(got, want.type, tolerance);
  const std::size_t width = size_of(want.type);
  const std::size_t most = Comparer::most_at_once * width;
  TRY(want.scan([&](std::size_t first, std::span<const std::byte> stretch) {
    for (std::size_t done = 0; done < stretch.size(); done += most) {
      comparer.add(first + done / width,
                   stretch.subspan(done, std::min(most, stretch.size() - done)));
    }
  }));
  return comparer.comparison();
}

}  // namespace wattlab
