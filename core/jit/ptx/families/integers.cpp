#include <array>

#include "core/jit/ptx/families/families.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/translate/translator.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;
using Op = llvm::Instruction;

Lanes widened(Translator& t, std::size_t index) {
  return t.read(index).resized(2 * t.bits(), t.is_signed());
}

/// Writes `a + b` or `a - b`, with the saturation or the carries that the instruction asks for.
void accumulate(Translator& t, const Lanes& a, const Lanes& b, bool subtracts = false) {
  const auto step = [subtracts](const Lanes& x, const Lanes& y) {
    return subtracts ? x - y : x + y;
  };
  const auto overflowed = [subtracts](const Lanes& before, const Lanes& after) {
    return subtracts ? less(before, after) : less(after, before);
  };
  if (t.has("sat")) {
    return t.write(
        intrinsic(subtracts ? llvm::Intrinsic::ssub_sat : llvm::Intrinsic::sadd_sat, {a, b}));
  }
  const Opcode opcode = t.mnemonic().opcode;
  const bool carries_in =
      opcode == Opcode::addc || opcode == Opcode::subc || opcode == Opcode::madc;
  // After a subtraction the GPU's flag is set where there was no borrow. The manual does not say
  // so, but nvcc's 128-bit division reads it with addc.
  const auto as_flag = [subtracts](const Lanes& flag) { return subtracts ? ~flag : flag; };
  const Lanes partial = step(a, b);
  const Lanes result = carries_in ? step(partial, as_flag(t.carry()).resized(a.bits())) : partial;
  if (t.has("cc")) {
    const Lanes first = overflowed(a, partial);
    t.set_carry(as_flag(carries_in ? first | overflowed(partial, result) : first));
  }
  t.write(result);
}

Lanes product(Translator& t) {
  if (t.has("lo")) return t.read(1) * t.read(2);
  if (t.bits() == 64) {
    const LongOp operation = t.is_signed() ? LongOp::high_signed : LongOp::high_unsigned;
    return t.apply(long_arithmetic, static_cast<int>(operation), {t.read(1), t.read(2)});
  }
  const Lanes whole = widened(t, 1) * widened(t, 2);
  return t.has("wide") ? whole : (whole >> t.bits()).resized(t.bits());
}

Lanes product24(Translator& t) {
  const Lanes a = field(t.read(1), 0, 24, t.is_signed());
  const Lanes b = field(t.read(2), 0, 24, t.is_signed());
  if (t.has("lo")) return a * b;
  return (a.resized(64, t.is_signed()) * b.resized(64, t.is_signed()) >> 16).resized(32);
}

/// No vector unit divides integers, but a double holds the quotient of two words exactly enough.
Lanes quotient(const Lanes& a, const Lanes& b, bool is_signed) {
  if (a.bits() < 32) {
    return quotient(a.resized(32, is_signed), b.resized(32, is_signed), is_signed)
        .resized(a.bits());
  }
  llvm::Type* real = a.builder().getDoubleTy();
  const Op::CastOps widen = is_signed ? Op::SIToFP : Op::UIToFP;
  const Lanes divisor = select(is_zero(b), b.like(1), b).cast(widen, real);
  const Lanes whole = intrinsic(llvm::Intrinsic::trunc, {a.cast(widen, real) / divisor});
  // Adding this leaves the integer in the low bits.
  return (whole + whole.like_real(0x1.8p52)).as_integer().resized(32);
}

void divide(Translator& t) {
  const bool remainder = t.mnemonic().opcode == Opcode::rem;
  const Lanes a = t.read(1);
  const Lanes b = t.read(2);
  if (const auto divisor = b.constant(); divisor > 0 && t.bits() < 64) {
    if (!t.is_signed() && llvm::isPowerOf2_64(*divisor)) {
      return t.write(remainder ? a & (*divisor - 1) : a >> llvm::Log2_64(*divisor));
    }
    const Lanes whole = binary(t.is_signed() ? Op::SDiv : Op::UDiv, a, b);
    return t.write(remainder ? a - whole * b : whole);
  }
  if (t.bits() == 64) {
    const LongOp operation = remainder ? (t.is_signed() ? LongOp::rem_signed : LongOp::rem_unsigned)
                             : t.is_signed() ? LongOp::div_signed
                                             : LongOp::div_unsigned;
    return t.write(t.apply(long_arithmetic, static_cast<int>(operation), {a, b}));
  }
  const Lanes whole = quotient(a, b, t.is_signed());
  t.write(select(is_zero(b), a.like(-1), remainder ? a - whole * b : whole));
}

void absolute_difference(Translator& t) {
  const Lanes a = t.read(1);
  const Lanes b = t.read(2);
  t.write(select(less(a, b, t.is_signed()), b - a, a - b) + t.read(3));
}

void dot_product(Translator& t) {
  const int count = t.mnemonic().opcode == Opcode::dp4a ? 4 : 2;
  const int first = t.has("hi") ? 2 : 0;
  const Lanes a = t.read(1);
  const Lanes b = t.read(2);
  Lanes sum = t.read(3);
  for (int i = 0; i < count; ++i) {
    sum = sum + field(a, i * 32 / count, 32 / count, t.is_signed()) *
                    field(b, (first + i) * 8, 8, ptx::is_signed(t.type(1)));
  }
  t.write(sum);
}

/// Writes what `compute` gives for the two sources, or for each of their halves in a pair.
template <typename Compute>
void by_halves(Translator& t, const Compute& compute) {
  const Lanes a = t.read(1);
  const Lanes b = t.read(2);
  if (t.which({"u16x2", "s16x2"}) == 2) return t.write(compute(a, b));
  t.write(concatenate(std::array{compute(a.resized(16), b.resized(16)),
                                 compute((a >> 16).resized(16), (b >> 16).resized(16))}));
}

void extreme(Translator& t) {
  by_halves(t, [&](const Lanes& a, const Lanes& b) {
    const bool least = t.mnemonic().opcode == Opcode::min;
    const Lanes result = least ? minimum(a, b, t.is_signed()) : maximum(a, b, t.is_signed());
    return t.has("relu") ? maximum(result, result.like(0), true) : result;
  });
}

void add(Translator& t) {
  if (t.which({"u16x2", "s16x2"}) == 2) return accumulate(t, t.read(1), t.read(2));
  by_halves(t, [](const Lanes& a, const Lanes& b) { return a + b; });
}

void subtract(Translator& t) { accumulate(t, t.read(1), t.read(2), true); }
void multiply_add(Translator& t) { accumulate(t, product(t), t.read(3)); }

constexpr auto definitions = std::to_array<Definition>({
    {Opcode::add, add},
    {Opcode::addc, add},
    {Opcode::sub, subtract},
    {Opcode::subc, subtract},
    {Opcode::mul, [](Translator& t) { t.write(product(t)); }},
    {Opcode::mad, multiply_add},
    {Opcode::madc, multiply_add},
    {Opcode::mul24, [](Translator& t) { t.write(product24(t)); }},
    {Opcode::mad24, [](Translator& t) { accumulate(t, product24(t), t.read(3)); }},
    {Opcode::sad, absolute_difference},
    {Opcode::div, divide},
    {Opcode::rem, divide},
    {Opcode::abs, [](Translator& t) { t.write(maximum(t.read(1), -t.read(1), true)); }},
    {Opcode::neg, [](Translator& t) { t.write(-t.read(1)); }},
    {Opcode::min, extreme},
    {Opcode::max, extreme},
    {Opcode::dp4a, dot_product},
    {Opcode::dp2a, dot_product},
});

}  // namespace

Definitions integer_definitions() { return definitions; }

}  // namespace wattlab::jit::simt
