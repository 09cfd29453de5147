#include <array>
#include <cmath>

#include "core/jit/ptx/families/clusters.h"
#include "core/jit/ptx/families/families.h"
#include "core/jit/ptx/families/formats.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;
using ptx::Rounding;
using ptx::Space;
using ptx::Type;
using Op = llvm::Instruction;

Type bits_type(int bits) {
  return bits == 8 ? Type::b8 : bits == 16 ? Type::b16 : bits == 32 ? Type::b32 : Type::b64;
}

void move(Translator& t) {
  const std::vector<ptx::Operand> to = t.elements(t.operand(0));
  const std::vector<ptx::Operand> from = t.elements(t.operand(1));
  const int total = t.bits() * t.mnemonic().lanes;
  const int to_bits = total / static_cast<int>(to.size());
  const int from_bits = total / static_cast<int>(from.size());
  std::vector<Held> values;
  values.reserve(from.size());
  for (const ptx::Operand& part : from) {
    values.push_back(t.fetch(part, from_bits == t.bits() && total <= 64 * t.mnemonic().lanes
                                       ? t.type()
                                       : bits_type(from_bits)));
  }
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (to.size() == from.size()) {
      t.assign(to[i], values[i]);
    } else if (to_bits < from_bits) {
      const int at = static_cast<int>(i) * to_bits;
      t.write(to[i], (values[at / from_bits].exact() >> at % from_bits).resized(to_bits));
    } else {
      std::vector<Lanes> parts(from.size() / to.size());
      for (std::size_t j = 0; j < parts.size(); ++j)
        parts[j] = values[i * parts.size() + j].exact();
      t.write(to[i], concatenate(parts));
    }
  }
}

Lanes between_integers(Translator& t) {
  Lanes a = t.read(1);
  const bool from_signed = ptx::is_signed(t.type(1));
  if (t.has("sat")) {
    const int value_bits = t.bits() - (t.is_signed() ? 1 : 0);
    if (value_bits < a.bits() - (from_signed ? 1 : 0)) {
      a = minimum(a, a.like(static_cast<std::int64_t>(llvm::maxUIntN(value_bits))), from_signed);
    }
    if (from_signed && (!t.is_signed() || t.bits() < a.bits())) {
      a = maximum(a, a.like(t.is_signed() ? llvm::minIntN(t.bits()) : 0), true);
    }
  }
  return a.resized(t.bits(), from_signed);
}

Lanes to_whole(const Lanes& real, Rounding rounding) {
  switch (rounding) {
    case Rounding::rni:
      return intrinsic(llvm::Intrinsic::roundeven, {real});
    case Rounding::rzi:
      return intrinsic(llvm::Intrinsic::trunc, {real});
    case Rounding::rmi:
      return intrinsic(llvm::Intrinsic::floor, {real});
    case Rounding::rpi:
      return intrinsic(llvm::Intrinsic::ceil, {real});
    default:
      return real;
  }
}

Lanes source_real(Translator& t, std::size_t index) {
  const Type from = t.type(1);
  if (is_half(from)) return widen_half(t.read(index), from);
  // Here .ftz is only about f32.
  return from == Type::f32 ? read_reals(t, index, from)[0] : t.read_real(index);
}

Lanes float_to_integer(Translator& t) {
  const Lanes real = to_whole(source_real(t, 1), t.mnemonic().rounding);
  const int value_bits = t.bits() - (t.is_signed() ? 1 : 0);
  const Lanes top = real.like_real(std::ldexp(1.0, value_bits));
  const Lanes bottom = t.is_signed() ? -top : real.like(0);
  const Lanes raised = select(less(bottom, real), real, bottom);
  const Lanes fits = less(raised, top);
  const Lanes whole = select(fits, raised, bottom)
                          .cast(t.is_signed() || t.bits() < 32 ? Op::FPToSI : Op::FPToUI,
                                t.builder().getIntNTy(std::max(t.bits(), 32)));
  const Lanes most = whole.like(static_cast<std::int64_t>(llvm::maxUIntN(value_bits)));
  const bool nan_is_zero = t.bits() < 64 && t.type(1) != Type::f64;
  const Lanes nan = whole.like(nan_is_zero ? 0 : llvm::minIntN(t.bits()));
  return select(is_nan(real), nan, select(fits, whole, most)).resized(t.bits());
}

/// As a real that rounds to the destination just as the integer would.
Lanes integer_as_real(Translator& t) {
  const bool from_signed = ptx::is_signed(t.type(1));
  const Op::CastOps convert = from_signed ? Op::SIToFP : Op::UIToFP;
  const Lanes a = t.read(1);
  llvm::Type* wide = t.builder().getDoubleTy();
  if (a.bits() == 64) {
    const Lanes high = (a >> 32).resized(32).cast(convert, wide);
    const Lanes low = a.resized(32).cast(Op::UIToFP, wide);
    const Lanes scaled = high * high.like_real(0x1p32);
    return t.type() == Type::f64 ? directed_sum(scaled, low, t.mnemonic().rounding)
                                 : odd_sum(scaled, low);
  }
  const bool direct = a.bits() < 32 || (t.type() == Type::f32 && t.has("rn"));
  return a.resized(32, from_signed)
      .cast(a.bits() < 32 ? Op::SIToFP : convert, direct ? t.builder().getFloatTy() : wide);
}

Lanes to_half(Translator& t, const Lanes& real) {
  Lanes bits = narrow_to_half(real, t.type(), t.mnemonic().rounding);
  if (t.has("satfinite")) {
    const Lanes infinity = bits.like(element_of(t.type()) == Type::f16 ? 0x7c00 : 0x7f80);
    bits = select(equal(bits & 0x7fff, infinity), bits - 1, bits);
  }
  return t.has("relu") ? select(is_negative(bits), bits.like(0), bits) : bits;
}

Lanes to_tf32(Translator& t, const Lanes& real) {
  constexpr int dropped = 0x1fff;
  const Lanes bits = real.as_integer();
  const Lanes bias = t.has("rna")  ? bits.like(0x1000)
                     : t.has("rn") ? (bits >> 13 & 1) + 0xfff
                                   : bits.like(0);
  Lanes result = (bits + bias) & ~dropped;
  if (t.has("satfinite")) {
    result =
        select(equal(result & 0x7fffffff, bits.like(0x7f800000)), result - (dropped + 1), result);
  }
  if (t.has("relu")) result = maximum(result, bits.like(0), true);
  return select(is_nan(real), bits.like(0x7fffffff & ~dropped), result);
}

Lanes to_float(Translator& t) {
  const Rounding rounding = t.mnemonic().rounding;
  Lanes real =
      ptx::is_float(t.type(1)) ? to_whole(source_real(t, 1), rounding) : integer_as_real(t);
  if (t.has("sat")) real = clamp_to_unit(real);
  if (t.type() == Type::tf32) return to_tf32(t, real);
  if (t.type() != element_of(t.type())) {
    return concatenate(std::array{to_half(t, source_real(t, 2)), to_half(t, real)});
  }
  if (is_half(t.type())) return to_half(t, real);
  if (t.type() == Type::f64) {
    if (t.type(1) == Type::f32 && !t.has("sat") && !t.has("ftz")) real = t.read(1).as_float();
    return real.bits() == 64 ? real : real.cast(Op::FPExt, t.builder().getDoubleTy());
  }
  if (t.has("ftz")) real = flush(real, Type::f32);
  if (real.bits() == 64) real = narrow_to_float(real, rounding);
  // These keep the bits of a NaN, or cannot make one.
  const bool exact = t.type(1) != Type::f32 && t.type(1) != Type::f16;
  return exact ? real.as_integer() : real;
}

Lanes pack(Translator& t) {
  const int bits = t.bits();
  const auto part = [&](std::size_t index) {
    return field(saturate(t.read(index), bits, t.is_signed()), 0, bits);
  };
  const Lanes both = part(1) << bits | part(2);
  return t.operand_count() == 4 ? both | t.read(3) << 2 * bits : both;
}

bool is_fp8_pair(Type type) { return type == Type::e4m3x2 || type == Type::e5m2x2; }

Lanes to_fp8_pair(Translator& t) {
  // The first of two sources goes to the high half.
  const std::vector<Lanes> reals = t.type(1) == Type::f32
                                       ? std::vector{t.read_real(2), t.read_real(1)}
                                       : read_reals(t, 1, Type::f16x2);
  const auto narrow = [&](const Lanes& real) {
    const Lanes bits = narrow_to_fp8(real, t.type());
    return t.has("relu") ? select(is_negative(bits), bits.like(0), bits) : bits;
  };
  return concatenate(std::array{narrow(reals[0]), narrow(reals[1])});
}

Lanes from_fp8_pair(Translator& t) {
  const Lanes pair = t.read(1);
  return concatenate(std::array{to_half(t, widen_fp8(pair & 0xff, t.type(1))),
                                to_half(t, widen_fp8(pair >> 8, t.type(1)))});
}

void convert(Translator& t) {
  if (is_fp8_pair(t.type())) return t.write(to_fp8_pair(t));
  if (is_fp8_pair(t.type(1))) return t.write(from_fp8_pair(t));
  if (t.has("pack")) return t.write(t.operand(0), pack(t));
  if (ptx::is_float(t.type())) return t.write(to_float(t));
  t.write(ptx::is_float(t.type(1)) ? float_to_integer(t) : between_integers(t));
}

std::int64_t window_start(Space space) {
  const std::uint64_t start =
      space == Space::local ? start_of(Window::local) : Placement{space}.generic_address();
  return static_cast<std::int64_t>(start);
}

void convert_address(Translator& t) {
  if (t.bits() != 64) return t.refuse("addresses must have 64 bits");
  const std::int64_t start = window_start(t.mnemonic().space());
  t.write(t.read(1) + (t.has("to") ? -start : start));
}

void test_space(Translator& t) {
  const Space space = t.mnemonic().space();
  const Lanes slot = t.read(1).resized(64) >> slot_shift;
  const auto is = [&](Space other) {
    return equal(slot, slot.like(window_start(other) >> slot_shift));
  };
  if (space == Space::shared && !t.has("shared::cluster")) {
    return t.write(is(space) & ~is_remote(t.read(1)));
  }
  // The windows of parameters and constants lie within that of global memory.
  t.write(space == Space::global ? ~(is(Space::shared) | is(Space::local)) : is(space));
}

constexpr auto definitions = std::to_array<Definition>({
    {Opcode::mov, move},
    {Opcode::cvt, convert},
    {Opcode::cvta, convert_address},
    {Opcode::isspacep, test_space},
});

}  // namespace

Definitions conversion_definitions() { return definitions; }

}  // namespace wattlab::jit::simt
