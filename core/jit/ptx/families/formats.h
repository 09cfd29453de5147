#pragma once

#include <vector>

#include "core/jit/ptx/translate/translator.h"

// Floating-point formats. A "real" is an LLVM float or double; halves are worked on as floats.

namespace wattlab::jit::simt {

/// f16 for f16x2, bf16 for bf16x2, otherwise the type itself.
ptx::Type element_of(ptx::Type type);
bool is_half(ptx::Type type);

Lanes is_nan(const Lanes& real);
Lanes magnitude(const Lanes& real);
/// The least normal number of `type`.
double least_normal(ptx::Type type);
/// Makes what is subnormal in `type` a zero of the same sign.
Lanes flush(const Lanes& real, ptx::Type type);
/// As .sat does: to [0, 1], with NaN as 0.
Lanes clamp_to_unit(const Lanes& real);

/// The 16 bits of an f16 or bf16, as a float.
Lanes widen_half(const Lanes& bits, ptx::Type type);
/// The 16 bits nearest to a float or double in the way that `rounding` says.
Lanes narrow_to_half(const Lanes& real, ptx::Type type, ptx::Rounding rounding);
/// The same for the 8 bits of one half of an e4m3x2 or e5m2x2, which saturate.
Lanes widen_fp8(const Lanes& bits, ptx::Type pair);
Lanes narrow_to_fp8(const Lanes& real, ptx::Type pair);
Lanes narrow_to_float(const Lanes& real, ptx::Rounding rounding);

/// `a + b`, rounded as `rounding` says.
Lanes directed_sum(const Lanes& a, const Lanes& b, ptx::Rounding rounding);
/// `a + b` with its last bit set if it is inexact, so that narrowing it rounds only once.
Lanes odd_sum(const Lanes& a, const Lanes& b);

/// An operand of a floating-point type as one real, or two for a pair, flushed if .ftz says so.
std::vector<Lanes> read_reals(Translator& t, std::size_t index, ptx::Type type);

}  // namespace wattlab::jit::simt
