// NVIDIA's own math library is not free to ship, so functions become polynomials: upstream's where
// it has one, and otherwise formulas in terms of those.

#include <mlir/IR/Matchers.h>

#include <cmath>
#include <numbers>

#include "core/jit/mlir/gpu/gpu.h"
#include "core/jit/mlir/gpu/thread.h"
#include "core/jit/mlir/ir.h"
#include "core/jit/mlir/tune/exponential.h"
#include "core/jit/mlir/tune/tune.h"

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
namespace math = mlir::math;
using mlir::Value;
using Comparison = arith::CmpFPredicate;

constexpr std::array<llvm::StringRef, 11> approximated{
    "acos", "asin", "atan", "erf", "erfc", "exp", "expm1", "log", "log1p", "log2", "tanh"};
constexpr std::array<llvm::StringRef, 18> native{
    "absf",     "absi",  "ceil",  "copysign", "ctlz",      "ctpop", "cttz", "floor", "fma",
    "isfinite", "isinf", "isnan", "round",    "roundeven", "rsqrt", "sqrt", "trunc", "clampf"};

constexpr double infinity = std::numeric_limits<double>::infinity();

Value constant(Code& code, mlir::Type type, mlir::TypedAttr number) {
  if (const auto lanes = mlir::dyn_cast<mlir::VectorType>(type)) {
    number = mlir::DenseElementsAttr::get(lanes, mlir::Attribute(number));
  }
  return arith::ConstantOp::create(code, number);
}

/// A float, or a vector of them. Arithmetic on it writes operations.
struct Real {
  Code* code;
  Value value;

  Real of(double number) const {
    return {code, constant(*code, value.getType(),
                           code->getFloatAttr(mlir::getElementTypeOrSelf(value), number))};
  }
  template <typename Op, typename... More>
  Real apply(const More&... more) const {
    return {code, Op::create(*code, value, lifted(more).value...)};
  }
  Real lifted(double number) const { return of(number); }
  Real lifted(const Real& other) const { return other; }

  Real operator+(const auto& other) const { return apply<arith::AddFOp>(other); }
  Real operator-(const auto& other) const { return apply<arith::SubFOp>(other); }
  Real operator*(const auto& other) const { return apply<arith::MulFOp>(other); }
  Real operator/(const auto& other) const { return apply<arith::DivFOp>(other); }
  Real abs() const { return apply<math::AbsFOp>(); }
  Real clamped(double most) const {
    return apply<arith::MaxNumFOp>(-most).apply<arith::MinNumFOp>(most);
  }
  Value is(Comparison how, const auto& other) const {
    return arith::CmpFOp::create(*code, how, value, lifted(other).value);
  }
  /// `other` where the condition holds, and otherwise this.
  Real unless(Value condition, const auto& other) const {
    return {code, arith::SelectOp::create(*code, condition, lifted(other).value, value)};
  }
  Real as(mlir::Type element) const {
    const mlir::Type old = mlir::getElementTypeOrSelf(value);
    if (old == element) return *this;
    const mlir::Type type = with_element(value.getType(), element);
    if (old.isInteger()) return {code, arith::SIToFPOp::create(*code, type, value)};
    if (old.getIntOrFloatBitWidth() < element.getIntOrFloatBitWidth()) {
      return {code, arith::ExtFOp::create(*code, type, value)};
    }
    return {code, arith::TruncFOp::create(*code, type, value)};
  }
};

constexpr std::int64_t fraction_bits = 52;
constexpr std::int64_t exponent_bias = 1023;

Value word(Code& code, Value like, std::int64_t number) {
  return constant(code, with_element(like.getType(), code.getI64Type()),
                  code.getI64IntegerAttr(number));
}

/// Of a whole `f64` in the range of its exponents.
Real two_to_whole(const Real& n) {
  Code& code = *n.code;
  const Value biased = arith::FPToSIOp::create(
      code, with_element(n.value.getType(), code.getI64Type()), (n + exponent_bias).value);
  const Value bits = arith::ShLIOp::create(code, biased, word(code, biased, fraction_bits));
  return {&code, arith::BitcastOp::create(code, n.value.getType(), bits)};
}

/// The series below work in `f64`, and have as many terms as the result's type needs.
enum class Precision { single, full };

/// Of an `f64` no larger than ln 2 ÷ 2.
Real small_expm1(const Real& x, Precision precision) {
  Real sum = x.of(1);
  for (int term = precision == Precision::full ? 13 : 9; term > 1; --term) {
    sum = (x * (1.0 / term)).apply<math::FmaOp>(sum, 1);
  }
  return x * sum;
}

/// e^rest × 2^whole. It takes two steps to reach the subnormal numbers and infinity.
Real scaled_exp(const Real& rest, const Real& whole, Precision precision) {
  const Real half = (whole * 0.5).apply<math::FloorOp>();
  return (small_expm1(rest, precision) + 1) * two_to_whole(half) * two_to_whole(whole - half);
}

/// Past this, an exponential is 0 or infinite.
constexpr double largest_power = 1100;

Real two_to(const Real& power, Precision precision = Precision::single) {
  const Real t = power.clamped(largest_power);
  const Real whole = t.apply<math::RoundEvenOp>();
  return scaled_exp((t - whole) * std::numbers::ln2, whole, precision)
      .unless(power.is(Comparison::UNO, power), power);
}

/// By the series of atanh.
Real binary_log(const Real& x, Precision precision = Precision::single) {
  Code& code = *x.code;
  // This keeps subnormal and huge numbers in the range of `two_to_whole`.
  const Real shift = x.of(64).unless(x.is(Comparison::OGT, 1), -64);
  const Real scaled = x * two_to_whole(shift);
  const Value bits =
      arith::BitcastOp::create(code, with_element(x.value.getType(), code.getI64Type()),
                               (scaled * std::numbers::sqrt2).value);
  const Value biased = arith::ShRUIOp::create(code, bits, word(code, bits, fraction_bits));
  const Real whole =
      (Real{&code, biased}.as(code.getF64Type()) - exponent_bias).clamped(exponent_bias - 1);
  const Real near_one = scaled * two_to_whole(x.of(0) - whole);
  const Real s = (near_one - 1) / (near_one + 1);
  const Real square = s * s;
  const int last = precision == Precision::full ? 21 : 15;
  Real sum = x.of(1.0 / last);
  for (int odd = last - 2; odd > 0; odd -= 2) sum = sum.apply<math::FmaOp>(square, 1.0 / odd);
  return (s * (2 * std::numbers::log2e))
      .apply<math::FmaOp>(sum, whole - shift)
      .unless(x.is(Comparison::OLT, 0), std::numeric_limits<double>::quiet_NaN())
      .unless(x.is(Comparison::OEQ, 0), -infinity)
      .unless(x.is(Comparison::OEQ, infinity), infinity);
}

Real full_exp(const Real& x) {
  constexpr double rounding_of_ln2 = 2.3190468138462996e-17;
  const Real t = x.clamped(largest_power);
  const Real whole = (t * std::numbers::log2e).apply<math::RoundEvenOp>();
  const Real near = whole.apply<math::FmaOp>(-std::numbers::ln2, t);
  return scaled_exp(whole.apply<math::FmaOp>(-rounding_of_ln2, near), whole, Precision::full)
      .unless(x.is(Comparison::UNO, x), x);
}

Real full_expm1(const Real& x) {
  return (full_exp(x) - 1)
      .unless(x.abs().is(Comparison::OLT, std::numbers::ln2 / 2), small_expm1(x, Precision::full));
}

Real full_log(const Real& x) { return binary_log(x, Precision::full) * std::numbers::ln2; }

/// In `f64`, since the error of the logarithm is multiplied by `y`. The special cases are C's.
Real power(const Real& x, const Real& y) {
  Code& code = *x.code;
  for (const int small : {2, 3}) {
    llvm::APFloat known(0.0);
    if (mlir::matchPattern(y.value, mlir::m_ConstantFloat(&known)) && known.isExactlyValue(small)) {
      return small == 2 ? x * x : x * x * x;
    }
  }
  const auto all = [&](Value one, Value other) { return arith::AndIOp::create(code, one, other); };
  const auto is_whole = [](const Real& n) {
    return n.is(Comparison::OEQ, n.apply<math::FloorOp>());
  };
  const Real wide = y.as(code.getF64Type());
  const mlir::Type type = mlir::getElementTypeOrSelf(x.value);
  const Precision precision = type.isF64() ? Precision::full : Precision::single;
  const Real size =
      two_to(binary_log(x.abs().as(code.getF64Type()), precision) * wide, precision).as(type);
  const Real half = wide * 0.5;
  const Value is_odd = all(is_whole(wide), half.is(Comparison::ONE, half.apply<math::FloorOp>()));
  const Value has_no_root = all(all(x.is(Comparison::OLT, 0), x.is(Comparison::OGT, -infinity)),
                                wide.is(Comparison::ONE, wide.apply<math::FloorOp>()));
  return size.unless(is_odd, size.apply<math::CopySignOp>(x))
      .unless(has_no_root, std::numeric_limits<double>::quiet_NaN())
      .unless(all(x.is(Comparison::OEQ, -1), y.abs().is(Comparison::OEQ, infinity)), 1)
      .unless(x.is(Comparison::OEQ, 1), 1)
      .unless(y.is(Comparison::OEQ, 0), 1);
}

/// exp(|x|) / 2, which does not overflow before the result does.
Real half_exp(const Real& x) {
  const Real root = (x.abs() * 0.5).apply<math::ExpOp>();
  return root * 0.5 * root;
}

/// Above this, x² + 1 is x² in `f32`.
constexpr double large = 1e4;

Real log_of_twice(const Real& x) { return x.apply<math::LogOp>() + std::numbers::ln2; }

constexpr double quarter_turn = std::numbers::pi / 2;

/// Takes whole turns off an `f64` that was an `f32`, whose product with 28 bits of 2/π is exact.
Real within_a_few_turns(const Real& x) {
  constexpr std::array digits{0xA2F9836, 0xE4E4415, 0x29FC275, 0x7D1F534,
                              0xDDC0DB6, 0x295993C, 0x439041F};
  const auto reduce = [&] {
    Real turns = x.of(0);
    for (const auto [place, digit] : llvm::enumerate(digits)) {
      const Real more = x * std::ldexp(digit, -28 * static_cast<int>(place + 1) - 2);
      turns = turns + (more - more.apply<math::RoundEvenOp>());
    }
    return turns * (4 * quarter_turn);
  };
  const Value is_huge = x.abs().is(Comparison::OGT, 1e9);
  if (!is_huge.getType().isInteger()) return x.unless(is_huge, reduce());
  return {x.code,
          grids::value_if(*x.code, is_huge, {x.value}, [&] { return Values{reduce().value}; })[0]};
}

/// The sine of `x` plus so many quarter turns. The whole turns are taken off in `f64`, since
/// upstream does that in `f32` and loses a digit with each digit of `x`.
Real sine(const Real& x, int quarters) {
  constexpr double its_rounding = 6.123233995736766e-17;
  const Real wide = within_a_few_turns(x.as(x.code->getF64Type()));
  const Real whole = (wide * (1 / quarter_turn)).apply<math::RoundEvenOp>();
  const Real near = whole.apply<math::FmaOp>(-quarter_turn, wide);
  const Real r = whole.apply<math::FmaOp>(-its_rounding, near).as(x.code->getF32Type());
  const Real turns = (whole + quarters) * 0.25;
  const Real part = (turns - turns.apply<math::FloorOp>()).as(x.code->getF32Type());

  const Real square = r * r;
  const auto series = [&](int last) {
    Real sum = r.of(1);
    for (int n = last; n > 1; n -= 2) {
      sum = (square * (-1.0 / (n * (n - 1)))).apply<math::FmaOp>(sum, 1);
    }
    return sum;
  };
  const Real size =
      (r * series(9)).unless((part - 0.5).abs().is(Comparison::OEQ, 0.25), series(10));
  return size.unless(part.is(Comparison::OGE, 0.5), size * -1);
}

/// C's `fmod`, exactly: each step takes off a quotient of 28 bits, which `f64` has room for.
Real remainder_of(const Real& x, const Real& y) {
  const Real divisor = y.abs().as(x.code->getF64Type());
  Real rest = x.abs().as(x.code->getF64Type());
  for (int shift = 9 * 28; shift >= 0; shift -= 28) {
    const Real scaled = divisor * std::ldexp(1.0, shift);
    rest = rest - (rest / scaled).apply<math::FloorOp>() * scaled;
  }
  return rest.as(x.code->getF32Type())
      .apply<math::CopySignOp>(x)
      .unless(x.abs().is(Comparison::OLT, y.abs()), x);
}

/// Upstream takes a subnormal number for the least normal one. `of_two` is the logarithm of 2.
template <typename Log>
Real logarithm(const Real& x, double of_two) {
  const Value is_tiny = x.is(Comparison::OLT, std::numeric_limits<float>::min());
  const Real scaled = x.unless(is_tiny, x * 0x1p24);
  return scaled.apply<Log>() - x.of(0).unless(is_tiny, 24 * of_two);
}

/// Upstream's has no answer for two zeros or two infinities, and can lose the sign near π.
Real angle(const Real& y, const Real& x) {
  const Real if_equal = x.of(1).unless(x.is(Comparison::OEQ, 0), 0);
  const Real acute = (y.abs() / x.abs())
                         .unless(y.abs().is(Comparison::OEQ, x.abs()), if_equal)
                         .apply<math::AtanOp>();
  const Value is_left = x.of(1).apply<math::CopySignOp>(x).is(Comparison::OLT, 0);
  return acute.unless(is_left, x.of(std::numbers::pi) - acute).apply<math::CopySignOp>(y);
}

struct Formula {
  llvm::StringRef name;
  Real (*write)(const Real& x, const Real& y);
};

constexpr auto formulas = std::to_array<Formula>({
    {"powf", power},
    {"fpowi", power},
    {"exp2",
     [](const Real& x, const Real&) {
       return two_to(x.as(x.code->getF64Type())).as(x.code->getF32Type());
     }},
    {"log",
     [](const Real& x, const Real&) { return logarithm<math::LogOp>(x, std::numbers::ln2); }},
    {"log2", [](const Real& x, const Real&) { return logarithm<math::Log2Op>(x, 1); }},
    {"log10",
     [](const Real& x, const Real&) {
       return logarithm<math::LogOp>(x, std::numbers::ln2) * std::numbers::log10e;
     }},
    {"cbrt",
     [](const Real& x, const Real&) {
       return two_to(binary_log(x.abs().as(x.code->getF64Type())) * (1.0 / 3))
           .as(x.code->getF32Type())
           .apply<math::CopySignOp>(x);
     }},
    {"atan2", angle},
    {"sin", [](const Real& x, const Real&) { return sine(x, 0); }},
    {"cos", [](const Real& x, const Real&) { return sine(x, 1); }},
    {"tan", [](const Real& x, const Real&) { return sine(x, 0) / sine(x, 1); }},
    {"remf", remainder_of},
    {"sinh",
     [](const Real& x, const Real&) {
       const Real less_one = x.abs().apply<math::ExpM1Op>();
       return ((less_one + less_one / (less_one + 1)) * 0.5)
           .unless(x.abs().is(Comparison::OGT, 20), half_exp(x))
           .apply<math::CopySignOp>(x);
     }},
    {"cosh",
     [](const Real& x, const Real&) {
       const Real half = half_exp(x);
       return half + x.of(0.25) / half;
     }},
    {"asinh",
     [](const Real& x, const Real&) {
       const Real square = x * x;
       return (x.abs() + square / ((square + 1).apply<math::SqrtOp>() + 1))
           .apply<math::Log1pOp>()
           .unless(x.abs().is(Comparison::OGT, large), log_of_twice(x.abs()))
           .apply<math::CopySignOp>(x);
     }},
    {"acosh",
     [](const Real& x, const Real&) {
       const Real over = x - 1;
       return (over + over.apply<math::SqrtOp>() * (x + 1).apply<math::SqrtOp>())
           .apply<math::Log1pOp>()
           .unless(x.is(Comparison::OGT, large), log_of_twice(x));
     }},
    {"atanh",
     [](const Real& x, const Real&) {
       return ((x.abs() * 2 / (x.of(1) - x.abs())).apply<math::Log1pOp>() * 0.5)
           .apply<math::CopySignOp>(x);
     }},
});

constexpr auto f64_formulas = std::to_array<Formula>({
    {"powf", power},
    {"fpowi", power},
    {"exp", [](const Real& x, const Real&) { return full_exp(x); }},
    {"exp2", [](const Real& x, const Real&) { return two_to(x, Precision::full); }},
    {"expm1", [](const Real& x, const Real&) { return full_expm1(x); }},
    {"log", [](const Real& x, const Real&) { return full_log(x); }},
    {"log2", [](const Real& x, const Real&) { return binary_log(x, Precision::full); }},
    {"log10", [](const Real& x, const Real&) { return full_log(x) * std::numbers::log10e; }},
    {"log1p",
     [](const Real& x, const Real&) {
       // The quotient makes up for the rounding of the sum.
       const Real sum = x + 1;
       return (full_log(sum) * (x / (sum - 1)))
           .unless(sum.is(Comparison::OEQ, 1), x)
           .unless(x.is(Comparison::OEQ, infinity), x);
     }},
    {"tanh",
     [](const Real& x, const Real&) {
       const Real less_one = full_expm1(x.abs() * -2);
       return (less_one / (less_one + 2)).apply<math::CopySignOp>(x);
     }},
});

bool is_math(mlir::Operation* operation) {
  return operation->getName().getDialectNamespace() == "math" ||
         mlir::isa<arith::RemFOp>(operation);
}

const Formula* formula_for(mlir::Operation* operation) {
  if (!is_math(operation)) return nullptr;
  const mlir::Type type = mlir::getElementTypeOrSelf(operation->getResult(0));
  llvm::ArrayRef<Formula> table;
  if (type.isF64()) table = f64_formulas;
  if (type.isIntOrFloat() && type.getIntOrFloatBitWidth() <= 32) table = formulas;
  const auto* found = std::ranges::find(table, operation->getName().stripDialect(), &Formula::name);
  return found == table.end() ? nullptr : found;
}

void write_formulas(mlir::ModuleOp module) {
  module.walk([](mlir::Operation* operation) {
    const Formula* formula = formula_for(operation);
    if (formula == nullptr) return;
    Code code(operation);
    const mlir::Type type = mlir::getElementTypeOrSelf(operation->getResult(0));
    const mlir::Type working = type.isF64() ? type : code.getF32Type();
    const Real x = Real{&code, operation->getOperands().front()}.as(working);
    const Real y = Real{&code, operation->getOperands().back()};
    const bool is_whole = mlir::getElementTypeOrSelf(y.value).isInteger();
    const Real result = formula->write(x, y.as(is_whole ? code.getF64Type() : working));
    operation->getResult(0).replaceAllUsesWith(result.as(type).value);
    operation->erase();
  });
}

void refuse_library_math(mlir::ModuleOp device) {
  device.walk([](mlir::Operation* operation) {
    const mlir::OperationName name = operation->getName();
    if (is_math(operation) && !llvm::is_contained(native, name.stripDialect())) {
      operation->emitError() << "a grid kernel cannot compute " << name.getStringRef() << " of "
                             << operation->getOperand(0).getType();
    }
  });
}

}  // namespace

void expand_math(Passes& passes) {
  if (!passes.has("math.") && !passes.has("arith.remf")) return;
  passes.apply("wattlab-expand-math", write_formulas);
  if (passes.has("math.exp")) passes.apply("wattlab-expand-exp", expand_exponentials);
  approximate_math(passes, approximated);
  passes.apply("wattlab-check-math", refuse_library_math);
}

}  // namespace wattlab::jit
