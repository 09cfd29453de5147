#include <array>

#include "core/ptx/table/table.h"

namespace wattlab::ptx {
namespace {

constexpr std::string_view arithmetic = "Arithmetic";
constexpr std::string_view functions = "Functions of floats";
constexpr std::string_view bits = "Bits and logic";
constexpr std::string_view comparison = "Comparison and selection";

// clang-format off
constexpr auto rows = std::to_array<InstructionInfo>({
  {Opcode::add, "add", arithmetic, "d = a + b. With .cc it also records the carry for addc.",
   R"($integer -> d a a
      sat s32 -> d a a
      cc $long -> d a a
      u16x2|s16x2 -> d a a @90
      $rounding? ftz? sat? f32 -> d a a
      $rounding? ftz? f32x2 -> d a a @100
      $rounding? f64 -> d a a
      rn? ftz? sat? $half -> d a a @53
      rn? $brain -> d a a @90
      $rounding? sat? f32 f16|bf16 -> d a:U~ a @100)"},
  {Opcode::sub, "sub", arithmetic, "d = a - b. With .cc it also records the borrow for subc.",
   R"($integer -> d a a
      sat s32 -> d a a
      cc $long -> d a a
      $rounding? ftz? sat? f32 -> d a a
      $rounding? ftz? f32x2 -> d a a @100
      $rounding? f64 -> d a a
      rn? ftz? sat? $half -> d a a @53
      rn? $brain -> d a a @90
      $rounding? sat? f32 f16|bf16 -> d a:U~ a @100)"},
  {Opcode::addc, "addc", arithmetic, "d = a + b + the carry of an earlier .cc instruction.",
   "cc? sat? $integer -> d a a"},
  {Opcode::subc, "subc", arithmetic, "d = a - b - the borrow of an earlier .cc instruction.",
   "cc? sat? $integer -> d a a"},
  {Opcode::mul, "mul", arithmetic,
   "d = a * b. For integers, keep the .lo or .hi half, or all of it with .wide.",
   R"(lo|hi $integer -> d a a
      wide u16|s16|u32|s32 -> d:W a a
      $rounding? ftz? sat? f32 -> d a a
      $rounding? ftz? f32x2 -> d a a @100
      $rounding? f64 -> d a a
      rn? ftz? sat? $half -> d a a @53
      rn? $brain -> d a a @90)"},
  {Opcode::mad, "mad", arithmetic,
   "d = a * b + c. For integers, .lo, .hi or .wide picks the part of the product.",
   R"(lo|hi $integer -> d a a a
      wide u16|s16|u32|s32 -> d:W a a a:W
      hi sat s32 -> d a a a
      lo|hi cc $long -> d a a a
      $rounding ftz? sat? f32 -> d a a a
      $rounding f64 -> d a a a)"},
  {Opcode::madc, "madc", arithmetic,
   "d = half of a * b, plus c, plus the carry of an earlier .cc instruction.",
   "lo|hi cc? sat? $integer -> d a a a"},
  {Opcode::mul24, "mul24", arithmetic,
   "Multiplies the low 24 bits of a and b, and keeps 32 of the 48 bits.",
   "lo|hi u32|s32 -> d a a"},
  {Opcode::mad24, "mad24", arithmetic,
   "Multiplies the low 24 bits of a and b, keeps 32 of the 48 bits and adds c.",
   R"(lo|hi u32|s32 -> d a a a
      hi sat s32 -> d a a a)"},
  {Opcode::fma, "fma", arithmetic, "d = a * b + c, rounded only once.",
   R"($rounding ftz? sat? f32 -> d a a a
      $rounding ftz? f32x2 -> d a a a @100
      $rounding f64 -> d a a a
      rn ftz? sat|relu? oob? $half -> d a a a @53
      $rounding relu? oob? $brain -> d a a a @80
      $rounding sat? f32 f16|bf16 -> d a:U~ a:U~ a @100)"},
  {Opcode::sad, "sad", arithmetic, "d = |a - b| + c.",
   "$integer -> d a a a"},
  {Opcode::div, "div", arithmetic,
   "d = a / b. Integers round toward zero; .approx and .full trade exactness for speed.",
   R"($integer -> d a a
      $rounding|approx|full ftz? f32 -> d a a
      $rounding f64 -> d a a)"},
  {Opcode::rem, "rem", arithmetic, "The remainder of a / b.",
   "$integer -> d a a"},
  {Opcode::abs, "abs", arithmetic, "The magnitude of a.",
   R"($signed|f64 -> d a
      ftz? f32 -> d a
      ftz? $half -> d a @53
      $brain -> d a @80)"},
  {Opcode::neg, "neg", arithmetic, "d = -a.",
   R"($signed|f64 -> d a
      ftz? f32 -> d a
      ftz? $half -> d a @53
      $brain -> d a @80)"},
  {Opcode::min, "min", arithmetic,
   "The smaller operand. A NaN loses to a number unless .NaN is given.",
   R"($integer|f64 -> d a a
      relu s32 -> d a a @90
      u16x2 -> d a a @90
      relu? s16x2 -> d a a @90
      ftz? NaN? xorsign? abs? f32 -> d a a a?
      ftz? NaN? xorsign? abs? $half -> d a a @80
      NaN? xorsign? abs? $brain -> d a a @80)"},
  {Opcode::max, "max", arithmetic,
   "The larger operand. A NaN loses to a number unless .NaN is given.",
   R"($integer|f64 -> d a a
      relu s32 -> d a a @90
      u16x2 -> d a a @90
      relu? s16x2 -> d a a @90
      ftz? NaN? xorsign? abs? f32 -> d a a a?
      ftz? NaN? xorsign? abs? $half -> d a a @80
      NaN? xorsign? abs? $brain -> d a a @80)"},
  {Opcode::dp4a, "dp4a", arithmetic,
   "Multiplies the four bytes of a with those of b, and adds the products to c.",
   "u32|s32 u32|s32 -> d a a:U a @61"},
  {Opcode::dp2a, "dp2a", arithmetic,
   "Multiplies the two halves of a with two bytes of b, and adds the products to c.",
   "lo|hi u32|s32 u32|s32 -> d a a:U a @61"},
  {Opcode::copysign, "copysign", arithmetic, "The magnitude of b with the sign of a.",
   "f32|f64 -> d a a"},
  {Opcode::rcp, "rcp", functions, "d = 1 / a.",
   "$rounding|approx ftz? f32|f64 -> d a"},
  {Opcode::sqrt, "sqrt", functions, "The square root of a.",
   R"($rounding|approx ftz? f32 -> d a
      $rounding f64 -> d a)"},
  {Opcode::rsqrt, "rsqrt", functions, "About 1 / sqrt(a), quickly.",
   "approx ftz? f32|f64 -> d a"},
  {Opcode::sin, "sin", functions, "About the sine of a radians; best between -pi and pi.",
   "approx ftz? f32 -> d a"},
  {Opcode::cos, "cos", functions, "About the cosine of a radians; best between -pi and pi.",
   "approx ftz? f32 -> d a"},
  {Opcode::lg2, "lg2", functions, "About the base-2 logarithm of a.",
   "approx ftz? f32 -> d a"},
  {Opcode::ex2, "ex2", functions, "About 2 to the power of a.",
   R"(approx ftz? f32 -> d a
      approx $half -> d a @75
      approx ftz $brain -> d a @90)"},
  {Opcode::tanh, "tanh", functions, "About the hyperbolic tangent of a.",
   R"(approx f32|$half -> d a @75
      approx $brain -> d a @90)"},
  {Opcode::and_, "and", bits, "The bits that are set in both a and b.",
   "pred|$bits -> d a a"},
  {Opcode::or_, "or", bits, "The bits that are set in a or in b.",
   "pred|$bits -> d a a"},
  {Opcode::xor_, "xor", bits, "The bits in which a and b differ.",
   "pred|$bits -> d a a"},
  {Opcode::not_, "not", bits, "Flips every bit.",
   "pred|$bits -> d a"},
  {Opcode::cnot, "cnot", bits, "1 if a is zero, otherwise 0.",
   "$bits -> d a"},
  {Opcode::lop3, "lop3", bits,
   "Any bitwise function of three inputs, given by an 8-bit truth table.",
   R"(b32 -> d a a a i
      and|or b32 -> d|_ a a a i a:pred @70)"},
  {Opcode::shl, "shl", bits, "Shifts a left by b bits. A count past the width gives zero.",
   "$bits -> d a a:u32"},
  {Opcode::shr, "shr", bits, "Shifts a right by b bits; a signed type keeps its sign.",
   "$bits|$integer -> d a a:u32"},
  {Opcode::shf, "shf", bits,
   "Shifts the 64 bits b:a by c, and keeps the upper (.l) or lower (.r) 32.",
   "l|r clamp|wrap b32 -> d a a a:u32"},
  {Opcode::popc, "popc", bits, "Counts the bits that are set.",
   "b32|b64 -> d:u32 a"},
  {Opcode::clz, "clz", bits, "Counts the zeros above the highest set bit.",
   "b32|b64 -> d:u32 a"},
  {Opcode::bfind, "bfind", bits,
   "The place of the highest bit that is not a sign bit, or all ones if none.",
   "shiftamt? $long -> d:u32 a"},
  {Opcode::fns, "fns", bits,
   "The place of the nth set bit of a mask, counting up or down from a start.",
   "b32 -> d a a a"},
  {Opcode::brev, "brev", bits, "Reverses the order of the bits.",
   "b32|b64 -> d a"},
  {Opcode::bfe, "bfe", bits,
   "Takes c bits of a, starting at bit b; a signed type extends the sign.",
   "$long -> d a a:u32 a:u32"},
  {Opcode::bfi, "bfi", bits, "Copies b, with the low bits of a put in at a start and for a length.",
   "b32|b64 -> d a a a:u32 a:u32"},
  {Opcode::bmsk, "bmsk", bits, "A mask of b ones that starts at bit a.",
   "clamp|wrap b32 -> d a a @70"},
  {Opcode::szext, "szext", bits, "Extends the low b bits of a, with their sign or with zeros.",
   "clamp|wrap u32|s32 -> d a a:u32 @70"},
  {Opcode::prmt, "prmt", bits, "Picks four of the eight bytes of a and b, as c directs.",
   "b32 f4e|b4e|rc8|ecl|ecr|rc16? -> d a a a"},
  {Opcode::setp, "setp", comparison,
   "Compares a with b and sets a predicate; p|q also gives the opposite.",
   R"(eq|ne $bits -> d:pred|_ a a
      eq|ne $logic $bits -> d:pred|_ a a a:pred
      $order $signed -> d:pred|_ a a
      $order $logic $signed -> d:pred|_ a a a:pred
      $unsigned_order $unsigned -> d:pred|_ a a
      $unsigned_order $logic $unsigned -> d:pred|_ a a a:pred
      $float_order ftz? f32|$half -> d:pred|_ a a
      $float_order $logic ftz? f32|$half -> d:pred|_ a a a:pred
      $float_order f64|$brain -> d:pred|_ a a
      $float_order $logic f64|$brain -> d:pred|_ a a a:pred)"},
  {Opcode::set, "set", comparison,
   "Compares a with b. True is all ones, or 1.0 in a float; false is zero.",
   R"($float_order|lo|ls|hi|hs ftz? u16|s16|u32|s32|f32|$half|$brain $value|$half|$brain
        -> d~ a:U a:U
      $float_order|lo|ls|hi|hs $logic ftz? u16|s16|u32|s32|f32|$half|$brain $value|$half|$brain
        -> d~ a:U a:U a:pred)"},
  {Opcode::selp, "selp", comparison, "a if the predicate c is true, otherwise b.",
   "$value -> d a a a:pred"},
  {Opcode::slct, "slct", comparison, "a if c is zero or more, otherwise b.",
   R"($value s32 -> d a a a:U
      ftz? $value f32 -> d a a a:U)"},
  {Opcode::testp, "testp", comparison, "Tests what class of float a is.",
   "finite|infinite|number|notanumber|normal|subnormal? f32|f64 -> d:pred a"},
});
// clang-format on

}  // namespace

std::span<const InstructionInfo> arithmetic_instructions() { return rows; }

}  // namespace wattlab::ptx
