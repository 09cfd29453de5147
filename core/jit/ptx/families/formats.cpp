#include "core/jit/ptx/families/formats.h"

#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>

#include <cmath>
#include <limits>

namespace wattlab::jit::simt {
namespace {

using ptx::Rounding;
using ptx::Type;
using Op = llvm::Instruction;

/// The bits of a result that was rounded to nearest, and which way that went.
struct Nearest {
  Lanes bits;
  Lanes too_large;
  Lanes too_small;

  Lanes rounded(Rounding rounding) const {
    const Lanes inward = bits - too_large.resized(bits.bits());
    const Lanes outward = bits + too_small.resized(bits.bits());
    switch (rounding) {
      case Rounding::rz:
        return inward;
      case Rounding::rm:
        return select(is_negative(bits), outward, inward);
      case Rounding::rp:
        return select(is_negative(bits), inward, outward);
      default:
        return bits;
    }
  }

  Lanes odd() const { return rounded(Rounding::rz) | (too_large | too_small).resized(bits.bits()); }
};

bool is_directed(Rounding rounding) {
  return rounding == Rounding::rz || rounding == Rounding::rm || rounding == Rounding::rp;
}

Nearest compared(const Lanes& bits, const Lanes& result, const Lanes& exact) {
  return {bits, less(magnitude(exact), magnitude(result)),
          less(magnitude(result), magnitude(exact))};
}

Nearest nearest_float(const Lanes& real) {
  const Lanes single = real.cast(Op::FPTrunc, real.builder().getFloatTy());
  return compared(single.as_integer(), single.cast(Op::FPExt, real.type()), real);
}

Nearest nearest_sum(const Lanes& a, const Lanes& b) {
  const Lanes sum = a + b;
  const Lanes part = sum - a;
  const Lanes error = (a - (sum - part)) + (b - part);
  const Lanes zero = sum.like(0);
  const Lanes outward = select(less(sum, zero), -error, error);
  return {sum.as_integer(), less(outward, zero), less(zero, outward)};
}

/// Elsewhere the conversions are done in integers, which takes many times as long to compile.
bool processor_converts_halves() {
  static const bool converts = llvm::Triple(llvm::sys::getProcessTriple()).isAArch64() ||
                               llvm::sys::getHostCPUFeatures().lookup("f16c");
  return converts;
}

Lanes nearest_f16(const Lanes& real) {
  if (processor_converts_halves()) {
    return real.cast(Op::FPTrunc, real.builder().getHalfTy()).as_integer().resized(32);
  }
  const Lanes size = magnitude(real);
  const Lanes bits = size.as_integer();
  const Lanes normal = (bits - ((127 - 15) << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
  // Beside 0.5, the last place of a float is that of a subnormal half.
  const Lanes subnormal = (size + size.like_real(0.5)).as_integer() & 0x7ff;
  const Lanes result =
      select(less(size, size.like_real(0x1p-14)), subnormal, minimum(normal, bits.like(0x7c00)));
  return result | (real.as_integer() >> 16 & 0x8000);
}

Lanes nearest_bf16(const Lanes& real) {
  const Lanes bits = real.as_integer();
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

}  // namespace

Type element_of(Type type) {
  return type == Type::f16x2 ? Type::f16 : type == Type::bf16x2 ? Type::bf16 : type;
}

bool is_half(Type type) { return element_of(type) == Type::f16 || element_of(type) == Type::bf16; }

Lanes is_nan(const Lanes& real) { return compare(llvm::CmpInst::FCMP_UNO, real, real); }

Lanes magnitude(const Lanes& real) { return intrinsic(llvm::Intrinsic::fabs, {real}); }

double least_normal(Type type) {
  return element_of(type) == Type::f16 ? 0x1p-14
         : type == Type::f64           ? std::numeric_limits<double>::min()
                                       : std::numeric_limits<float>::min();
}

Lanes flush(const Lanes& real, Type type) {
  return select(less(magnitude(real), real.like_real(least_normal(type))),
                intrinsic(llvm::Intrinsic::copysign, {real.like(0), real}), real);
}

Lanes clamp_to_unit(const Lanes& real) {
  const Lanes positive = select(less(real.like(0), real), real, real.like(0));
  return select(less(positive, real.like(1)), positive, real.like(1));
}

Lanes widen_half(const Lanes& bits, Type type) {
  const Lanes word = bits.resized(32);
  if (element_of(type) == Type::bf16) return (word << 16).as_float();
  if (processor_converts_halves()) {
    const Lanes half = bits.resized(16).cast(Op::BitCast, bits.builder().getHalfTy());
    return half.cast(Op::FPExt, bits.builder().getFloatTy());
  }
  const Lanes size = word & 0x7fff;
  const Lanes whole = size.cast(Op::SIToFP, bits.builder().getFloatTy());
  const Lanes subnormal = (whole * whole.like_real(0x1p-24)).as_integer();
  const Lanes bias = select(less(size, size.like(0x7c00), true), size.like((127 - 15) << 23),
                            size.like((255 - 31) << 23));
  const Lanes result = select(less(size, size.like(0x400), true), subnormal, (size << 13) + bias);
  return (result | (word & 0x8000) << 16).as_float();
}

Lanes narrow_to_half(const Lanes& real, Type type, Rounding rounding) {
  const Lanes single = real.bits() == 64 ? nearest_float(real).odd().as_float() : real;
  const Lanes word = element_of(type) == Type::bf16 ? nearest_bf16(single) : nearest_f16(single);
  const Lanes nan = word.like(0x7fff);
  if (!is_directed(rounding)) return select(is_nan(single), nan, word).resized(16);
  const Lanes extended = field(word, 0, 16, true);
  const Lanes result = compared(extended, widen_half(word, type), single).rounded(rounding);
  return select(is_nan(single), nan, result).resized(16);
}

Lanes widen_fp8(const Lanes& bits, Type pair) {
  const Lanes word = bits.resized(32);
  if (pair == Type::e5m2x2) return widen_half(word << 8, Type::f16);
  const Lanes real = widen_half((word & 0x80) << 8 | (word & 0x7f) << 7, Type::f16);
  return select(equal(word & 0x7f, word.like(0x7f)), word.like(0x7fffffff).as_float(),
                real * real.like_real(0x1p8));
}

Lanes narrow_to_fp8(const Lanes& real, Type pair) {
  const bool is_e4m3 = pair == Type::e4m3x2;
  const int dropped = is_e4m3 ? 20 : 21;
  const int bias = is_e4m3 ? 7 : 15;
  const Lanes size = magnitude(real);
  const Lanes bits = size.as_integer();
  const Lanes normal =
      (bits - ((127 - bias) << 23) + ((1 << (dropped - 1)) - 1) + (bits >> dropped & 1)) >> dropped;
  // Beside this, the last place of a float is that of a subnormal result.
  const Lanes subnormal =
      (size + size.like_real(std::ldexp(1.0, 1 - bias + dropped))).as_integer() & 0xf;
  const Lanes result = select(less(size, size.like_real(std::ldexp(1.0, 1 - bias))), subnormal,
                              minimum(normal, bits.like(is_e4m3 ? 0x7e : 0x7b)));
  return select(is_nan(real), bits.like(0x7f), result | (real.as_integer() >> 24 & 0x80))
      .resized(8);
}

Lanes narrow_to_float(const Lanes& real, Rounding rounding) {
  return nearest_float(real).rounded(rounding).as_float();
}

Lanes directed_sum(const Lanes& a, const Lanes& b, Rounding rounding) {
  return nearest_sum(a, b).rounded(rounding).as_float();
}

Lanes odd_sum(const Lanes& a, const Lanes& b) { return nearest_sum(a, b).odd().as_float(); }

std::vector<Lanes> read_reals(Translator& t, std::size_t index, Type type) {
  std::vector<Lanes> reals;
  if (is_half(type)) {
    const Lanes bits = t.read(index);
    reals.push_back(widen_half(bits.resized(16), type));
    if (type != element_of(type)) reals.push_back(widen_half(bits >> 16, type));
  } else {
    reals.push_back(t.read_real(index));
  }
  if (t.has("ftz")) {
    for (Lanes& real : reals) real = flush(real, type);
  }
  return reals;
}

}  // namespace wattlab::jit::simt
