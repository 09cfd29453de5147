#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "core/tensor/element.h"

namespace wattlab::mil::ir {

struct Node;

/// Formulas compute in bool, 64-bit integers and float, however the elements are stored.
enum class Domain { boolean, integer, real };
Domain domain_of(ElementType type);

enum class Fn {
  literal,
  counter,
  load,
  select,
  convert,
  add,
  subtract,
  multiply,
  /// Integers round down, and a divisor of 0 counts as 1.
  divide,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  less,
  less_equal,
  equal,
  pow,
  /// The remainder of floats, with the dividend's sign.
  fmod,
  abs,
  acos,
  asin,
  atan,
  atanh,
  ceil,
  cos,
  cosh,
  erf,
  exp,
  exp2,
  floor,
  log,
  log1p,
  round_even,
  /// To the nearest f16, which may be an infinity.
  round_half,
  sin,
  sinh,
  sqrt,
  tan,
  tanh,
};

/// A number of any domain. A boolean is the integer 0 or 1.
struct Cell {
  std::int64_t integer = 0;
  float real = 0;
};
Cell to_cell(Number number, Domain domain);

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// What an integer formula can give, ends included.
struct Range {
  double low = -infinity;
  double high = infinity;
};
Range range_of(ElementType type);

struct Formula;

/// The formula for one element. Operators widen their operands to one domain and fold constants.
class Scalar {
 public:
  Scalar(bool value);
  Scalar(int value) : Scalar(std::int64_t{value}) {}
  Scalar(std::int64_t value);
  Scalar(double value);
  explicit Scalar(Formula formula);

  const Formula* operator->() const { return formula_.get(); }
  const Formula* get() const { return formula_.get(); }

 private:
  std::shared_ptr<const Formula> formula_;
};

using Index = std::vector<Scalar>;

struct Formula {
  Fn fn = Fn::literal;
  Domain domain = Domain::integer;
  /// For a load, its index.
  std::vector<Scalar> operands;
  /// A literal's value, or a counter's number.
  Cell value;
  /// What a load reads.
  const Node* source = nullptr;
  Range range;
};

Scalar literal(Cell value, Domain domain);
/// Counts from 0 to below `extent` in the loop with that number.
Scalar counter(std::size_t number, std::int64_t extent);
/// Any function but a literal, a counter, a load or a conversion.
Scalar apply(Fn fn, std::vector<Scalar> operands);
/// A float becomes an integer towards zero; NaN becomes 0.
Scalar convert(const Scalar& x, Domain to);
/// What an element of `type` holds once it is given `x`: f16 rounds, and an integer wraps.
Scalar narrowed(const Scalar& x, ElementType type);
/// The value of a formula that is no counter or load, given those of its operands.
Cell evaluate(const Formula& formula, Cell a, Cell b, Cell c);

Scalar operator+(const Scalar& a, const Scalar& b);
Scalar operator-(const Scalar& a, const Scalar& b);
Scalar operator-(const Scalar& a);
Scalar operator*(const Scalar& a, const Scalar& b);
Scalar operator/(const Scalar& a, const Scalar& b);
/// With the divisor's sign.
Scalar operator%(const Scalar& a, const Scalar& b);
Scalar operator&(const Scalar& a, const Scalar& b);
Scalar operator|(const Scalar& a, const Scalar& b);
Scalar operator^(const Scalar& a, const Scalar& b);
Scalar operator!(const Scalar& a);
Scalar operator<(const Scalar& a, const Scalar& b);
Scalar operator<=(const Scalar& a, const Scalar& b);
Scalar operator>(const Scalar& a, const Scalar& b);
Scalar operator>=(const Scalar& a, const Scalar& b);
Scalar equal(const Scalar& a, const Scalar& b);
/// Both pass NaN on.
Scalar min(const Scalar& a, const Scalar& b);
Scalar max(const Scalar& a, const Scalar& b);
Scalar clamp(const Scalar& x, const Scalar& low, const Scalar& high);
Scalar select(const Scalar& condition, const Scalar& then, const Scalar& otherwise);

inline Scalar to_real(const Scalar& x) { return convert(x, Domain::real); }
inline Scalar to_integer(const Scalar& x) { return convert(x, Domain::integer); }
inline Scalar abs(const Scalar& x) {
  return x->domain == Domain::real ? apply(Fn::abs, {x}) : max(x, -x);
}
inline Scalar exp(const Scalar& x) { return apply(Fn::exp, {x}); }
inline Scalar log(const Scalar& x) { return apply(Fn::log, {x}); }
inline Scalar sqrt(const Scalar& x) { return apply(Fn::sqrt, {x}); }
inline Scalar tanh(const Scalar& x) { return apply(Fn::tanh, {x}); }
inline Scalar floor(const Scalar& x) { return apply(Fn::floor, {x}); }
inline Scalar sigmoid(const Scalar& x) { return 1.0 / (1.0 + exp(-x)); }
/// Whether 0 ≤ `index` < `extent`.
inline Scalar is_inside(const Scalar& index, std::int64_t extent) {
  return (index >= 0) & (index < extent);
}

/// The formulas that `roots` are made of, each once and after its operands.
std::vector<const Formula*> in_order(const std::vector<Scalar>& roots);

}  // namespace wattlab::mil::ir
