#include <array>

#include "core/jit/ptx/families/curves.h"
#include "core/jit/ptx/families/families.h"
#include "core/jit/ptx/families/formats.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/runtime/tensor_map.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;
using ptx::Rounding;
using ptx::Type;
using Reals = std::span<const Lanes>;

bool is_directed(const Translator& t) {
  return t.mnemonic().rounding != Rounding::none && t.mnemonic().rounding != Rounding::rn;
}

Lanes finish_half(Translator& t, const Lanes& real) {
  const Lanes bits =
      narrow_to_half(t.has("ftz") ? flush(real, t.type()) : real, t.type(), Rounding::rn);
  return t.has("relu") ? select(is_negative(bits), bits.like(0), bits) : bits;
}

using Compute = Lanes(Translator&, Reals);

Lanes multiply_add(const Lanes& a, const Lanes& b, const Lanes& c) {
  return intrinsic(llvm::Intrinsic::fma, {a, b, c});
}

/// Whether `real`, which is ± the least normal number, was smaller before it was rounded. A fused
/// residual tells, since it keeps its sign even if it underflows.
Lanes was_tiny(Translator& t, const Lanes& real, Reals x) {
  const Lanes least = real.like_real(least_normal(t.type()));
  const auto has_sign = [](const Lanes& residual) { return is_negative(residual.as_integer()); };
  switch (t.mnemonic().opcode) {
    case Opcode::mul:
      return has_sign(multiply_add(magnitude(x[0]), magnitude(x[1]), -least));
    case Opcode::div:
      return has_sign(multiply_add(-least, magnitude(x[1]), magnitude(x[0])));
    case Opcode::rcp:
      return less(real.like_real(1 / least_normal(t.type())), magnitude(x[0]));
    default: {
      const Lanes sign = intrinsic(llvm::Intrinsic::copysign, {real.like(1), real});
      // From 2^-102 up, `c - least` is inexact. But then twice the sum is exact.
      return select(less(magnitude(x[2]), real.like_real(0x1p-102)),
                    has_sign(multiply_add(x[0] * sign, x[1], x[2] * sign - least)),
                    less(magnitude(multiply_add(x[0] + x[0], x[1], x[2] + x[2])), least + least));
    }
  }
}

/// .ftz flushes what is tiny before it is rounded. Tiny sums are exact, and roots are never tiny.
Lanes flush_result(Translator& t, const Lanes& real, Reals sources) {
  const Opcode opcode = t.mnemonic().opcode;
  const bool scales = opcode == Opcode::fma || opcode == Opcode::mad || opcode == Opcode::mul ||
                      opcode == Opcode::div || opcode == Opcode::rcp;
  if (!scales || t.has("approx") || t.has("full")) return flush(real, t.type());
  const Lanes least = real.like_real(least_normal(t.type()));
  const Lanes tiny =
      less(magnitude(real), least) | (equal(magnitude(real), least) & was_tiny(t, real, sources));
  return select(tiny, intrinsic(llvm::Intrinsic::copysign, {real.like(0), real}), real);
}

/// Whether that half of a factor is what a tensor copy puts outside its tensor.
Lanes is_out_of_bounds(Translator& t, std::size_t half) {
  const auto is_filler = [&](std::size_t index) {
    const Lanes bits = (t.read(index) >> 16 * static_cast<int>(half)).resized(16);
    return equal(bits & 0x7fff, bits.like(out_of_bounds_nan));
  };
  return is_filler(1) | is_filler(2);
}

/// Applies `compute` to the sources, or to each half of them, with .ftz, .sat and .relu.
template <Compute* compute>
void elementwise(Translator& t) {
  std::array<std::vector<Lanes>, 2> sources;
  for (std::size_t index = 1; index < t.operand_count(); ++index) {
    const std::vector<Lanes> reals = read_reals(t, index, t.type());
    for (std::size_t half = 0; half < reals.size(); ++half) sources[half].push_back(reals[half]);
  }
  std::vector<Lanes> results;
  for (const std::vector<Lanes>& reals : sources) {
    if (reals.empty()) continue;
    Lanes real = compute(t, reals);
    if (t.has("sat")) real = clamp_to_unit(real);
    if (!is_half(t.type())) return t.write(t.has("ftz") ? flush_result(t, real, reals) : real);
    const Lanes bits = finish_half(t, real);
    results.push_back(t.has("oob") ? select(is_out_of_bounds(t, results.size()), bits.like(0), bits)
                                   : bits);
  }
  t.write(concatenate(results));
}

Lanes in_mode(Translator& t, Arithmetic operation, std::initializer_list<Lanes> operands) {
  return t.apply(directed, static_cast<int>(operation), operands);
}

Lanes add(Translator& t, Reals x) {
  return is_directed(t) ? in_mode(t, Arithmetic::add, {x[0], x[1]}) : x[0] + x[1];
}

Lanes subtract(Translator& t, Reals x) {
  return is_directed(t) ? in_mode(t, Arithmetic::add, {x[0], -x[1]}) : x[0] - x[1];
}

Lanes multiply(Translator& t, Reals x) {
  return is_directed(t) ? in_mode(t, Arithmetic::multiply, {x[0], x[1]}) : x[0] * x[1];
}

Lanes fused(Translator& t, Reals x) {
  // The product of two halves is exact in the wider format.
  if (element_of(t.type()) == Type::f16) return odd_sum(x[0] * x[1], x[2]);
  if (element_of(t.type()) == Type::bf16) {
    const auto wide = [&](int i) {
      return x[i].cast(llvm::Instruction::FPExt, t.builder().getDoubleTy());
    };
    return odd_sum(wide(0) * wide(1), wide(2));
  }
  if (is_directed(t)) return in_mode(t, Arithmetic::fused, {x[0], x[1], x[2]});
  return multiply_add(x[0], x[1], x[2]);
}

Lanes divide(Translator& t, Reals x) {
  if (is_directed(t)) return in_mode(t, Arithmetic::divide, {x[0], x[1]});
  if (!t.has("approx") || t.mnemonic().opcode != Opcode::div) return x[0] / x[1];
  // The GPU multiplies by a reciprocal, which is zero from here on.
  const Lanes huge = less(x[1].like_real(0x1p126), magnitude(x[1]));
  return select(huge, x[0] * intrinsic(llvm::Intrinsic::copysign, {x[1].like(0), x[1]}),
                x[0] / x[1]);
}

Lanes reciprocal(Translator& t, Reals x) { return divide(t, std::array{x[0].like(1), x[0]}); }

Lanes root(Translator& t, Reals x) {
  if (is_directed(t)) return in_mode(t, Arithmetic::root, {x[0]});
  return intrinsic(llvm::Intrinsic::sqrt, {x[0]});
}

Lanes reciprocal_root(Translator& t, Reals x) { return x[0].like(1) / root(t, x); }

template <Lanes (*function)(const Lanes&)>
Lanes approximate(Translator& /*t*/, Reals x) {
  return function(x[0]);
}

/// -0 is below +0, and a NaN loses unless .NaN says that it wins.
Lanes extreme_of_two(Translator& t, const Lanes& a, const Lanes& b) {
  const bool least = t.mnemonic().opcode == Opcode::min;
  const Lanes tie = least ? a.as_integer() | b.as_integer() : a.as_integer() & b.as_integer();
  const Lanes first_wins = (least ? less(a, b) : less(b, a)) | is_nan(t.has("NaN") ? a : b);
  return select(equal(a, b), tie.as_float(), select(first_wins, a, b));
}

Lanes extreme(Translator& t, Reals x) {
  const auto input = [&](std::size_t i) { return t.has("abs") ? magnitude(x[i]) : x[i]; };
  Lanes result = input(0);
  for (std::size_t i = 1; i < x.size(); ++i) result = extreme_of_two(t, result, input(i));
  if (!t.has("xorsign")) return result;
  return intrinsic(llvm::Intrinsic::copysign,
                   {result, (x[0].as_integer() ^ x[1].as_integer()).as_float()});
}

Lanes absolute(Translator& /*t*/, Reals x) { return magnitude(x[0]); }
Lanes negate(Translator& /*t*/, Reals x) { return -x[0]; }

void copy_sign(Translator& t) {
  const auto rest = llvm::maxIntN(t.bits());
  t.write((t.read(1) & ~rest) | (t.read(2) & rest));
}

constexpr auto definitions = std::to_array<Definition>({
    {Opcode::add, elementwise<add>},
    {Opcode::sub, elementwise<subtract>},
    {Opcode::mul, elementwise<multiply>},
    {Opcode::fma, elementwise<fused>},
    {Opcode::mad, elementwise<fused>},
    {Opcode::div, elementwise<divide>},
    {Opcode::abs, elementwise<absolute>},
    {Opcode::neg, elementwise<negate>},
    {Opcode::min, elementwise<extreme>},
    {Opcode::max, elementwise<extreme>},
    {Opcode::copysign, copy_sign},
    {Opcode::rcp, elementwise<reciprocal>},
    {Opcode::sqrt, elementwise<root>},
    {Opcode::rsqrt, elementwise<reciprocal_root>},
    {Opcode::sin, elementwise<approximate<sine>>},
    {Opcode::cos, elementwise<approximate<cosine>>},
    {Opcode::lg2, elementwise<approximate<binary_logarithm>>},
    {Opcode::ex2, elementwise<approximate<power_of_two>>},
    {Opcode::tanh, elementwise<approximate<hyperbolic_tangent>>},
});

}  // namespace

Definitions float_definitions() { return definitions; }

}  // namespace wattlab::jit::simt
