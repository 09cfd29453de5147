#include "core/jit/ptx/families/curves.h"

#include <limits>
#include <numbers>

#include "core/jit/ptx/families/formats.h"

namespace wattlab::jit::simt {
namespace {

using std::numbers::ln2;
using std::numbers::pi;

/// Adding this rounds to an integer and leaves it in the low bits.
constexpr double rounder = 0x1.8p23;

Lanes fused(const Lanes& a, const Lanes& b, const Lanes& c) {
  return intrinsic(llvm::Intrinsic::fma, {a, b, c});
}

/// The sum of `coefficient(i) * x^i` for the first `terms`.
template <typename Coefficient>
Lanes series(const Lanes& x, int terms, Coefficient coefficient) {
  Lanes sum = x.like_real(coefficient(terms - 1));
  for (int i = terms - 2; i >= 0; --i) sum = fused(sum, x, x.like_real(coefficient(i)));
  return sum;
}

double power_over_factorial(double base, int power, int factorial) {
  double result = 1;
  for (int i = 0; i < power; ++i) result *= base;
  for (int i = 2; i <= factorial; ++i) result /= i;
  return result;
}

/// Keeps NaN.
Lanes clamp(const Lanes& x, double limit) {
  const Lanes high = x.like_real(limit);
  const Lanes raised = select(less(x, -high), -high, x);
  return select(less(high, raised), high, raised);
}

Lanes wave(const Lanes& x, bool odd) {
  const Lanes rounded = fused(x, x.like_real(1 / pi), x.like_real(rounder));
  const Lanes turns = rounded - x.like_real(rounder);
  constexpr double pi_high = static_cast<float>(pi);
  const Lanes rest =
      fused(turns, x.like_real(pi_high - pi), fused(turns, x.like_real(-pi_high), x));
  const Lanes sum = series(
      rest * rest, 7, [odd](int i) { return power_over_factorial(-1, i, 2 * i + (odd ? 1 : 0)); });
  // The clamp matters only where x is too large to have a phase.
  const Lanes value = clamp(odd ? sum * select(is_zero(x), x, rest) : sum, 1);
  return (value.as_integer() ^ rounded.as_integer() << 31).as_float();
}

}  // namespace

Lanes power_of_two(const Lanes& x) {
  const Lanes bounded = clamp(x, 200);
  const Lanes rounded = bounded + x.like_real(rounder);
  const Lanes fraction = bounded - (rounded - x.like_real(rounder));
  const Lanes sum = series(fraction, 8, [](int i) { return power_over_factorial(ln2, i, i); });
  // In two steps, so that the result can overflow or be subnormal.
  const Lanes whole = field(rounded.as_integer(), 0, 16, true);
  const Lanes half = shift_right(whole, whole.like(1), true);
  const auto scale = [](const Lanes& exponent) { return ((exponent + 127) << 23).as_float(); };
  return sum * scale(half) * scale(whole - half);
}

Lanes binary_logarithm(const Lanes& x) {
  constexpr int root_of_half = 0x3f3504f3;
  const Lanes subnormal = less(x, x.like_real(0x1p-126));
  const Lanes bits = select(subnormal, x * x.like_real(0x1p24), x).as_integer() - root_of_half;
  const Lanes exponent = field(bits, 23, 9, true) - select(subnormal, bits.like(24), bits.like(0));
  const Lanes mantissa = (field(bits, 0, 23) + root_of_half).as_float();
  const Lanes ratio = (mantissa - x.like(1)) / (mantissa + x.like(1));
  const Lanes sum = series(ratio * ratio, 5, [](int i) { return 2 / ln2 / (2 * i + 1); });
  const Lanes result = fused(sum, ratio, exponent.cast(llvm::Instruction::SIToFP, x.type()));
  const Lanes infinity = x.like_real(std::numeric_limits<double>::infinity());
  const Lanes not_positive =
      select(is_zero(x), -infinity, x.like_real(std::numeric_limits<double>::quiet_NaN()));
  return select(less(x.like(0), x), select(less(x, infinity), result, x), not_positive);
}

Lanes sine(const Lanes& x) { return wave(x, true); }
Lanes cosine(const Lanes& x) { return wave(x, false); }

Lanes hyperbolic_tangent(const Lanes& x) {
  const Lanes growth = power_of_two(clamp(x, 20) * x.like_real(2 / ln2));
  const Lanes near_zero = x * fused(x * x, x.like_real(-1.0 / 3), x.like(1));
  return select(less(magnitude(x), x.like_real(0x1p-5)), near_zero,
                (growth - x.like(1)) / (growth + x.like(1)));
}

}  // namespace wattlab::jit::simt
