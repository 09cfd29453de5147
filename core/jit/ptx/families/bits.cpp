#include <array>

#include "core/jit/ptx/families/families.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/translate/translator.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;

/// PTX shifts by any 32-bit count, where LLVM needs one below the width.
Lanes shifted(const Lanes& a, const Lanes& count, bool left, bool is_signed = false) {
  const Lanes most = count.like(a.bits() - 1);
  const Lanes safe = minimum(count, most).resized(a.bits());
  if (!left && is_signed) return shift_right(a, safe, true);
  return select(less(most, count), a.like(0), left ? a << safe : a >> safe);
}

Lanes low_ones(const Lanes& like, const Lanes& count) {
  return ~shifted(like.like(-1), count, true);
}

/// A count as .clamp or .wrap takes it.
Lanes limited(Translator& t, std::size_t index) {
  const Lanes count = t.read(index);
  return t.has("wrap") ? count & 31 : minimum(count, count.like(32));
}

void funnel_shift(Translator& t) {
  const Lanes low = t.read(1);
  const Lanes high = t.read(2);
  const Lanes count = limited(t, 3);
  const bool left = t.has("l");
  const Lanes wrapped =
      intrinsic(left ? llvm::Intrinsic::fshl : llvm::Intrinsic::fshr, {high, low, count});
  t.write(t.has("wrap") ? wrapped
                        : select(equal(count, count.like(32)), left ? low : high, wrapped));
}

/// The function of `inputs` whose truth table is given, the first input being the highest bit.
Lanes by_truth_table(std::span<const Lanes> inputs, unsigned table, const Lanes& zero) {
  const unsigned entries = 1U << inputs.size();
  if (table == 0) return zero;
  if (table == (1U << entries) - 1) return ~zero;
  const unsigned if_clear = table & ((1U << entries / 2) - 1);
  const unsigned if_set = table >> entries / 2;
  return by_truth_table(inputs.subspan(1), if_clear, zero) ^
         (inputs[0] & by_truth_table(inputs.subspan(1), if_clear ^ if_set, zero));
}

void logic3(Translator& t) {
  const std::array inputs{t.read(1), t.read(2), t.read(3)};
  const Lanes result = by_truth_table(inputs, t.operand(4).value & 0xff, inputs[0].like(0));
  if (t.operand_count() == 5) return t.write(result);
  t.write_pair(result, t.has("and") ? ~is_zero(result) & t.read(5) : ~is_zero(result) | t.read(5));
}

void find_highest(Translator& t) {
  Lanes a = t.read(1);
  if (t.is_signed()) a = select(is_negative(a), ~a, a);
  const Lanes zeros = leading_zeros(a).resized(32);
  t.write(t.has("shiftamt") ? select(is_zero(a), zeros.like(-1), zeros)
                            : zeros.like(t.bits() - 1) - zeros);
}

void extract(Translator& t) {
  const Lanes length = t.read(3) & 0xff;
  const Lanes moved = shifted(t.read(1), t.read(2) & 0xff, false, t.is_signed());
  const Lanes kept = low_ones(moved, length);
  if (!t.is_signed()) return t.write(moved & kept);
  const Lanes sign = kept ^ kept >> 1;
  t.write(((moved & kept) ^ sign) - sign);
}

void insert(Translator& t) {
  const Lanes base = t.read(2);
  const Lanes start = t.read(3) & 0xff;
  const Lanes hole = shifted(low_ones(base, t.read(4) & 0xff), start, true);
  t.write((base & ~hole) | (shifted(t.read(1), start, true) & hole));
}

void make_mask(Translator& t) {
  const Lanes length = limited(t, 2);
  t.write(shifted(low_ones(length, length), limited(t, 1), true));
}

void extend_field(Translator& t) {
  const Lanes a = t.read(1);
  const Lanes kept = low_ones(a, limited(t, 2));
  const Lanes sign = t.is_signed() ? kept ^ kept >> 1 : a.like(0);
  t.write(((a & kept) ^ sign) - sign);
}

void permute(Translator& t) {
  // For each named mode, the selectors that it has for 0 to 3.
  static constexpr std::array<std::array<int, 4>, 6> modes{{{0x3210, 0x4321, 0x5432, 0x6543},
                                                            {0x5670, 0x6701, 0x7012, 0x0123},
                                                            {0x0000, 0x1111, 0x2222, 0x3333},
                                                            {0x3210, 0x3211, 0x3222, 0x3333},
                                                            {0x0000, 0x1110, 0x2210, 0x3210},
                                                            {0x1010, 0x3232, 0x1010, 0x3232}}};
  const Lanes a = t.read(1);
  const Lanes b = t.read(2);
  Lanes selectors = t.read(3);
  if (const int mode = t.which({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"}); mode < 6) {
    const Lanes choice = selectors & 3;
    selectors = a.like(modes[mode][0]);
    for (int i = 1; i < 4; ++i) {
      selectors = select(equal(choice, a.like(i)), a.like(modes[mode][i]), selectors);
    }
  }
  Lanes result = a.like(0);
  for (int i = 0; i < 4; ++i) {
    const Lanes selector = selectors >> 4 * i;
    const Lanes byte = select(is_zero(selector & 4), a, b) >> ((selector & 3) << 3);
    const Lanes signs = field(byte, 7, 1, true);
    result = result | (select(is_zero(selector & 8), byte, signs) & 0xff) << 8 * i;
  }
  t.write(result);
}

constexpr auto definitions = std::to_array<Definition>({
    {Opcode::and_, [](Translator& t) { t.write(t.read(1) & t.read(2)); }},
    {Opcode::or_, [](Translator& t) { t.write(t.read(1) | t.read(2)); }},
    {Opcode::xor_, [](Translator& t) { t.write(t.read(1) ^ t.read(2)); }},
    {Opcode::not_, [](Translator& t) { t.write(~t.read(1)); }},
    {Opcode::cnot, [](Translator& t) { t.write(is_zero(t.read(1)).resized(t.bits())); }},
    {Opcode::lop3, logic3},
    {Opcode::shl, [](Translator& t) { t.write(shifted(t.read(1), t.read(2), true)); }},
    {Opcode::shr,
     [](Translator& t) { t.write(shifted(t.read(1), t.read(2), false, t.is_signed())); }},
    {Opcode::shf, funnel_shift},
    {Opcode::popc,
     [](Translator& t) { t.write(intrinsic(llvm::Intrinsic::ctpop, {t.read(1)}).resized(32)); }},
    {Opcode::clz, [](Translator& t) { t.write(leading_zeros(t.read(1)).resized(32)); }},
    {Opcode::bfind, find_highest},
    {Opcode::fns,
     [](Translator& t) { t.write(t.apply(find_nth_bit, 0, {t.read(1), t.read(2), t.read(3)})); }},
    {Opcode::brev,
     [](Translator& t) { t.write(intrinsic(llvm::Intrinsic::bitreverse, {t.read(1)})); }},
    {Opcode::bfe, extract},
    {Opcode::bfi, insert},
    {Opcode::bmsk, make_mask},
    {Opcode::szext, extend_field},
    {Opcode::prmt, permute},
});

}  // namespace

Definitions bit_definitions() { return definitions; }

}  // namespace wattlab::jit::simt
