#include "core/mil/ops/ir/scalar.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <unordered_set>
#include <utility>

#include "core/mil/ops/ir/graph.h"

namespace wattlab::mil::ir {
namespace {

/// Past this a double no longer counts exactly.
constexpr double exact_limit = 0x1p52;
/// Floats are held within this before they become integers.
constexpr double conversion_limit = 0x1p62;

std::int64_t wrapped(std::uint64_t value) { return static_cast<std::int64_t>(value); }

std::int64_t floor_divide(std::int64_t a, std::int64_t b) {
  if (b == 0) return a;
  if (b == -1) return wrapped(0 - static_cast<std::uint64_t>(a));
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

std::int64_t evaluate_integer(Fn fn, std::int64_t a, std::int64_t b) {
  const auto left = static_cast<std::uint64_t>(a);
  const auto right = static_cast<std::uint64_t>(b);
  switch (fn) {
    case Fn::add:
      return wrapped(left + right);
    case Fn::subtract:
      return wrapped(left - right);
    case Fn::multiply:
      return wrapped(left * right);
    case Fn::divide:
      return floor_divide(a, b);
    case Fn::min:
      return std::min(a, b);
    case Fn::max:
      return std::max(a, b);
    case Fn::bit_and:
      return a & b;
    case Fn::bit_or:
      return a | b;
    default:
      return a ^ b;
  }
}

float evaluate_real(Fn fn, float a, float b) {
  switch (fn) {
    case Fn::add:
      return a + b;
    case Fn::subtract:
      return a - b;
    case Fn::multiply:
      return a * b;
    case Fn::divide:
      return a / b;
    case Fn::min:
      return std::isnan(b) ? b : std::min(a, b);
    case Fn::max:
      return std::isnan(b) ? b : std::max(a, b);
    case Fn::pow:
      return std::pow(a, b);
    case Fn::fmod:
      return std::fmod(a, b);
    case Fn::abs:
      return std::fabs(a);
    case Fn::acos:
      return std::acos(a);
    case Fn::asin:
      return std::asin(a);
    case Fn::atan:
      return std::atan(a);
    case Fn::atanh:
      return std::atanh(a);
    case Fn::ceil:
      return std::ceil(a);
    case Fn::cos:
      return std::cos(a);
    case Fn::cosh:
      return std::cosh(a);
    case Fn::erf:
      return std::erf(a);
    case Fn::exp:
      return std::exp(a);
    case Fn::exp2:
      return std::exp2(a);
    case Fn::floor:
      return std::floor(a);
    case Fn::log:
      return std::log(a);
    case Fn::log1p:
      return std::log1p(a);
    case Fn::round_even:
      return std::nearbyint(a);
    case Fn::round_half:
      return f16_to_float(to_f16(a));
    case Fn::sin:
      return std::sin(a);
    case Fn::sinh:
      return std::sinh(a);
    case Fn::sqrt:
      return std::sqrt(a);
    case Fn::tan:
      return std::tan(a);
    default:
      return std::tanh(a);
  }
}

template <typename T>
bool compare(Fn fn, T a, T b) {
  return fn == Fn::less ? a < b : fn == Fn::less_equal ? a <= b : a == b;
}

bool is_comparison(Fn fn) { return fn == Fn::less || fn == Fn::less_equal || fn == Fn::equal; }
bool is_bitwise(Fn fn) { return fn == Fn::bit_and || fn == Fn::bit_or || fn == Fn::bit_xor; }
bool is_literal(const Scalar& x) { return x->fn == Fn::literal; }
bool is(const Scalar& x, int value) {
  return is_literal(x) && x->domain != Domain::real && x->value.integer == value;
}
bool is_exact(Range range) { return range.low >= -exact_limit && range.high <= exact_limit; }

Range hull(std::initializer_list<double> values) {
  const Range range{std::min(values), std::max(values)};
  return is_exact(range) ? range : Range{};
}

Range result_range(Fn fn, Range a, Range b) {
  if (fn == Fn::min) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (fn == Fn::max) return {std::max(a.low, b.low), std::max(a.high, b.high)};
  if (fn == Fn::select) return {std::min(a.low, b.low), std::max(a.high, b.high)};
  if (!is_exact(a) || !is_exact(b)) return {};
  if (fn == Fn::add) return hull({a.low + b.low, a.high + b.high});
  if (fn == Fn::subtract) return hull({a.low - b.high, a.high - b.low});
  if (fn == Fn::multiply) {
    return hull({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  }
  if (fn == Fn::divide && b.low >= 1) {
    return hull({std::floor(a.low / b.low), std::floor(a.low / b.high), std::floor(a.high / b.low),
                 std::floor(a.high / b.high)});
  }
  return {};
}

/// For integers and booleans.
std::optional<Scalar> simplify(Fn fn, const Scalar& a, const Scalar& b) {
  const bool never_above = is_exact(a->range) && a->range.high <= b->range.low;
  const bool never_below = is_exact(a->range) && a->range.low >= b->range.high;
  const bool boolean = a->domain == Domain::boolean;
  if ((fn == Fn::add || fn == Fn::subtract) && is(b, 0)) return a;
  if (fn == Fn::add && is(a, 0)) return b;
  if ((fn == Fn::multiply || fn == Fn::divide) && is(b, 1)) return a;
  if (fn == Fn::multiply && is(a, 1)) return b;
  if (fn == Fn::min && (never_above || never_below)) return never_above ? a : b;
  if (fn == Fn::max && (never_above || never_below)) return never_above ? b : a;
  if (fn == Fn::less && never_below) return false;
  if (fn == Fn::less && a->range.high < b->range.low) return true;
  if (fn == Fn::less_equal && never_above) return true;
  if (fn == Fn::bit_and && boolean && is_literal(a)) return is(a, 1) ? b : a;
  if (fn == Fn::bit_and && boolean && is_literal(b)) return is(b, 1) ? a : b;
  return std::nullopt;
}

Scalar folded(Formula formula) {
  if (std::ranges::all_of(formula.operands, is_literal)) {
    std::array<Cell, 3> cells{};
    std::ranges::transform(formula.operands, cells.begin(),
                           [](const Scalar& x) { return x->value; });
    return literal(evaluate(formula, cells[0], cells[1], cells[2]), formula.domain);
  }
  if (formula.domain == Domain::boolean) formula.range = {0, 1};
  if (formula.range.low == formula.range.high && is_exact(formula.range)) {
    return static_cast<std::int64_t>(formula.range.low);
  }
  return Scalar(std::move(formula));
}

/// Whether f16 holds every value of `x`, as where it is only moved or chosen.
bool fits_half(const Scalar& x) {
  const Index& operands = x->operands;
  switch (x->fn) {
    case Fn::load:
      return x->source->stored == ElementType::f16;
    case Fn::literal:
      return evaluate_real(Fn::round_half, x->value.real, 0) == x->value.real;
    case Fn::select:
      return fits_half(operands[1]) && fits_half(operands[2]);
    case Fn::min:
    case Fn::max:
    case Fn::abs:
      return std::ranges::all_of(operands, fits_half);
    default:
      return x->fn == Fn::round_half;
  }
}

void visit(const Formula* formula, std::unordered_set<const Formula*>& seen,
           std::vector<const Formula*>& order) {
  if (!seen.insert(formula).second) return;
  for (const Scalar& operand : formula->operands) visit(operand.get(), seen, order);
  order.push_back(formula);
}

}  // namespace

Domain domain_of(ElementType type) {
  if (type == ElementType::boolean) return Domain::boolean;
  return is_float(type) ? Domain::real : Domain::integer;
}

Cell to_cell(Number number, Domain domain) {
  if (domain == Domain::real) return {.real = static_cast<float>(to_double(number))};
  return {std::visit([](auto value) { return static_cast<std::int64_t>(value); }, number)};
}

Range range_of(ElementType type) {
  if (type == ElementType::boolean) return {0, 1};
  if (is_float(type) || size_of(type) == 8) return {};
  const double count = std::ldexp(1.0, 8 * static_cast<int>(size_of(type)));
  if (kind_of(type) == ElementKind::unsigned_integer) return {0, count - 1};
  return {-count / 2, count / 2 - 1};
}

Scalar::Scalar(bool value) : Scalar(literal({value ? 1 : 0}, Domain::boolean)) {}
Scalar::Scalar(std::int64_t value) : Scalar(literal({value}, Domain::integer)) {}
Scalar::Scalar(double value) : Scalar(literal({.real = static_cast<float>(value)}, Domain::real)) {}
Scalar::Scalar(Formula formula) : formula_(std::make_shared<const Formula>(std::move(formula))) {}

Scalar literal(Cell value, Domain domain) {
  const Range range = domain == Domain::real ? Range{} : hull({static_cast<double>(value.integer)});
  return Scalar(Formula{.fn = Fn::literal, .domain = domain, .value = value, .range = range});
}

Scalar counter(std::size_t number, std::int64_t extent) {
  if (extent <= 1) return 0;
  return Scalar(Formula{.fn = Fn::counter,
                        .value = {static_cast<std::int64_t>(number)},
                        .range = {0, static_cast<double>(extent - 1)}});
}

Scalar apply(Fn fn, std::vector<Scalar> operands) {
  const std::size_t first = fn == Fn::select ? 1 : 0;
  Domain domain = fn >= Fn::pow                        ? Domain::real
                  : fn == Fn::select || is_bitwise(fn) ? Domain::boolean
                                                       : Domain::integer;
  for (std::size_t i = first; i < operands.size(); ++i) {
    domain = std::max(domain, operands[i]->domain);
  }
  for (std::size_t i = first; i < operands.size(); ++i) operands[i] = convert(operands[i], domain);
  if (fn == Fn::select && is_literal(operands[0])) return operands[is(operands[0], 1) ? 1 : 2];

  Range range;
  if (domain != Domain::real) {
    if (auto simpler = simplify(fn, operands[first], operands[first + 1])) return *simpler;
    range = result_range(fn, operands[first]->range, operands[first + 1]->range);
  }
  return folded({.fn = fn,
                 .domain = is_comparison(fn) ? Domain::boolean : domain,
                 .operands = std::move(operands),
                 .range = range});
}

Scalar convert(const Scalar& x, Domain to) {
  if (x->domain == to) return x;
  if (to == Domain::boolean) return !equal(x, 0);
  if (x->domain == Domain::boolean) return select(x, convert(1, to), convert(0, to));
  if (to == Domain::real) return folded({.fn = Fn::convert, .domain = to, .operands = {x}});
  const Scalar held = select(equal(x, x), clamp(x, -conversion_limit, conversion_limit), 0.0);
  return folded({.fn = Fn::convert, .domain = to, .operands = {held}});
}

Scalar narrowed(const Scalar& x, ElementType type) {
  Scalar value = convert(x, domain_of(type));
  if (type == ElementType::f16) return fits_half(value) ? value : apply(Fn::round_half, {value});
  const Range range = range_of(type);
  if (value->range.low >= range.low && value->range.high <= range.high) return value;
  const auto low = static_cast<std::int64_t>(range.low);
  const auto mask = static_cast<std::int64_t>(range.high - range.low);
  Formula wrapped = *(((value - low) & mask) + low).get();
  if (wrapped.fn != Fn::literal) wrapped.range = range;
  return Scalar(std::move(wrapped));
}

Cell evaluate(const Formula& formula, Cell a, Cell b, Cell c) {
  if (formula.fn == Fn::literal) return formula.value;
  if (formula.fn == Fn::select) return a.integer != 0 ? b : c;
  const bool real = formula.operands[0]->domain == Domain::real;
  if (formula.fn == Fn::convert) {
    return real ? Cell{static_cast<std::int64_t>(a.real)}
                : Cell{.real = static_cast<float>(a.integer)};
  }
  if (is_comparison(formula.fn)) {
    return {real ? compare(formula.fn, a.real, b.real) : compare(formula.fn, a.integer, b.integer)};
  }
  return real ? Cell{.real = evaluate_real(formula.fn, a.real, b.real)}
              : Cell{evaluate_integer(formula.fn, a.integer, b.integer)};
}

Scalar operator+(const Scalar& a, const Scalar& b) { return apply(Fn::add, {a, b}); }
Scalar operator-(const Scalar& a, const Scalar& b) { return apply(Fn::subtract, {a, b}); }
Scalar operator-(const Scalar& a) { return a * -1; }
Scalar operator*(const Scalar& a, const Scalar& b) { return apply(Fn::multiply, {a, b}); }
Scalar operator/(const Scalar& a, const Scalar& b) { return apply(Fn::divide, {a, b}); }

Scalar operator%(const Scalar& a, const Scalar& b) {
  if (a->domain == Domain::real || b->domain == Domain::real) {
    const Scalar rest = apply(Fn::fmod, {a, b});
    return select((!equal(rest, 0)) & ((rest < 0) ^ (b < 0)), rest + b, rest);
  }
  Scalar rest = a - a / b * b;
  if (rest->fn != Fn::subtract || b->range.low < 1) return rest;
  Formula bounded = *rest.get();
  bounded.range = hull({0, b->range.high - 1});
  return folded(std::move(bounded));
}

Scalar operator&(const Scalar& a, const Scalar& b) { return apply(Fn::bit_and, {a, b}); }
Scalar operator|(const Scalar& a, const Scalar& b) { return apply(Fn::bit_or, {a, b}); }
Scalar operator^(const Scalar& a, const Scalar& b) { return apply(Fn::bit_xor, {a, b}); }
Scalar operator!(const Scalar& a) { return a ^ true; }
Scalar operator<(const Scalar& a, const Scalar& b) { return apply(Fn::less, {a, b}); }
Scalar operator<=(const Scalar& a, const Scalar& b) { return apply(Fn::less_equal, {a, b}); }
Scalar operator>(const Scalar& a, const Scalar& b) { return b < a; }
Scalar operator>=(const Scalar& a, const Scalar& b) { return b <= a; }
Scalar equal(const Scalar& a, const Scalar& b) { return apply(Fn::equal, {a, b}); }
Scalar min(const Scalar& a, const Scalar& b) { return apply(Fn::min, {a, b}); }
Scalar max(const Scalar& a, const Scalar& b) { return apply(Fn::max, {a, b}); }

Scalar clamp(const Scalar& x, const Scalar& low, const Scalar& high) {
  return min(max(x, low), high);
}

Scalar select(const Scalar& condition, const Scalar& then, const Scalar& otherwise) {
  return apply(Fn::select, {condition, then, otherwise});
}

std::vector<const Formula*> in_order(const std::vector<Scalar>& roots) {
  std::unordered_set<const Formula*> seen;
  std::vector<const Formula*> order;
  for (const Scalar& root : roots) visit(root.get(), seen, order);
  return order;
}

}  // namespace wattlab::mil::ir
