#include "core/tensor/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/files.h"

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

}  // namespace

bool within(Number got, Number want, Tolerance tolerance) {
  return allows(tolerance, distance(got, want), want);
}

Result<Comparison> compare(const Tensor& got, const Tensor& want, Tolerance tolerance) {
  if (squeezed(got.shape()) != squeezed(want.shape())) {
    return fail("the shape is {}, but the expected values have the shape {}",
                format_shape(got.shape()), format_shape(want.shape()));
  }
  Comparison comparison{.elements = got.size()};
  if (got.type() == want.type() && as_chars(got.bytes()) == as_chars(want.bytes())) {
    return comparison;
  }
  double worst_error = 0;
  for (std::size_t i = 0; i < comparison.elements; ++i) {
    const Difference pair{i, got.at(i), want.at(i)};
    const double error = distance(pair.got, pair.want);
    comparison.largest_error = std::max(comparison.largest_error, error);
    if (allows(tolerance, error, pair.want)) continue;
    ++comparison.mismatches;
    if (error > worst_error) {
      worst_error = error;
      comparison.worst = pair;
    }
  }
  return comparison;
}

}  // namespace wattlab
