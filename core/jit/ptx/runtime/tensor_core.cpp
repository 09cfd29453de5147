// The arithmetic of tensor cores, as Khattak and Mikaitis measured it (arXiv 2512.07004). The
// products of a group are exact. They and the accumulator are aligned to the largest exponent among
// them, truncated and added. Doubles hold all of that exactly, and carry infinities and NaNs.

#include "core/jit/ptx/runtime/tensor_core.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/tensor/element.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Type;

/// Far below any sum of two exponents, so that a zero takes no part in the alignment.
constexpr std::int32_t exponent_of_zero = -1000;
constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

struct Format {
  int width = 32;
  int fraction_bits = 23;
  /// That of subnormal numbers too.
  int least_exponent = -126;
  /// The magnitudes from this one on are not finite.
  std::uint32_t first_special = 0x7f800000;
  float first_special_value = infinity;
  std::uint32_t used_bits = ~0U;
};

constexpr Format format_of(Type type) {
  switch (type) {
    case Type::f16:
      return {16, 10, -14, 0x7c00};
    case Type::bf16:
      return {16, 7, -126, 0x7f80};
    case Type::e4m3:
      return {8, 3, -6, 0x7f, nan};
    case Type::e5m2:
      return {8, 2, -14, 0x7c};
    case Type::tf32:
      return {.used_bits = 0xffffe000};
    default:
      return {};
  }
}

/// How one generation adds up one kind of product.
struct Adder {
  /// The products that are added in one step.
  int group = 0;
  /// Below the point, while aligning.
  int kept_bits = 0;
  /// The fraction bits of an f32 sum.
  int result_bits = 23;
  /// The alignment goes no lower than this.
  int lowest_exponent = 0;
  /// From sm_90 on, ptxas makes two f16 products of an `mma` on FP8. Each takes every other pair of
  /// elements, and C is added last, with ordinary rounding.
  bool as_halves = false;
};

Adder adder_for(const Product& product) {
  const int generation = product.architecture;
  const int kept_bits = generation >= 90 ? 25 : generation >= 75 ? 24 : 23;
  const int halves = generation >= 90 ? 16 : generation >= 75 ? 8 : 4;
  const int bits = format_of(product.a).width;
  Adder adder{.group = halves * 16 / bits,
              .kept_bits = kept_bits,
              .lowest_exponent = format_of(product.d).least_exponent - (kept_bits - 18)};
  if (bits == 8 && generation >= 90 && !product.is_wgmma) {
    adder.group = product.depth() / 2;
    adder.as_halves = true;
  } else if (bits == 8) {
    adder.kept_bits = adder.result_bits = 13;
  }
  return adder;
}

// A line is one vector. All of this is inlined into a function for each width of the host's, and
// takes vectors by reference, since how they are passed depends on that width.

template <typename T>
using Vector __attribute__((ext_vector_type(line_size))) = T;
using Words = Vector<std::uint32_t>;
using Integers = Vector<std::int32_t>;
using Floats = Vector<float>;
using Doubles = Vector<double>;

struct Reals {
  Doubles values;
  Integers exponents;
};

/// Multiplies each by 2 to the power of its exponent.
[[gnu::always_inline]] inline void shift(Doubles& values, const Integers& exponents) {
  using Longs = Vector<std::uint64_t>;
  const Words biased = __builtin_bit_cast(Words, exponents + 1023);
  values *= __builtin_bit_cast(Doubles, __builtin_convertvector(biased, Longs) << 52);
}

[[gnu::always_inline]] inline void assign(Reals& reals, const Floats& values, int least_exponent) {
  const Integers magnitudes = __builtin_bit_cast(Integers, values) & 0x7fffffff;
  const Integers exponents =
      __builtin_elementwise_max((magnitudes >> 23) - 127, Integers(least_exponent));
  reals.values = __builtin_convertvector(values, Doubles);
  reals.exponents = magnitudes == 0 ? Integers(exponent_of_zero) : exponents;
}

[[gnu::always_inline]] inline void decode(const Line& line, const Format& format,
                                          int least_exponent, Reals& reals) {
  Words bits = __builtin_bit_cast(Words, line) & format.used_bits;
  if (format.width != 32) {
    const auto rebias = std::bit_cast<float>((253 + format.least_exponent) << 23);
    const Words magnitudes = bits & ((1U << (format.width - 1)) - 1);
    const Floats finite =
        __builtin_bit_cast(Floats, magnitudes << (23 - format.fraction_bits)) * rebias;
    const Floats special =
        magnitudes == format.first_special ? Floats(format.first_special_value) : Floats(nan);
    const Floats sizes = magnitudes < format.first_special ? finite : special;
    bits = __builtin_bit_cast(Words, sizes) | bits >> (format.width - 1) << 31;
  }
  assign(reals, __builtin_bit_cast(Floats, bits), least_exponent);
}

/// Aligns one group of products and the accumulator of each row, and adds them. The sums are left
/// as whole numbers of the last bit that is kept. `dense_size` is the size of a group of a dense A,
/// for which the lines of B stay in registers, or else 0.
template <int dense_size>
[[gnu::always_inline]] inline void add_group(const Adder& adder, const TensorCore::Terms* rows,
                                             int first, int size, const Reals* b,
                                             std::span<Reals> sums) {
  if constexpr (dense_size != 0) size = dense_size;
  const auto line_of = [&](const TensorCore::Term* terms, int k) -> const Reals& {
    return b[dense_size != 0 ? first + k : terms[k].step];
  };
  // Each step is a long chain, so it is done for all rows before the next, and they overlap. To
  // take two terms at a time halves the chain.
  for (std::size_t row = 0; row < sums.size(); ++row) {
    const TensorCore::Term* terms = &rows[row][first];
    Integers top = __builtin_elementwise_max(sums[row].exponents, Integers(adder.lowest_exponent));
    for (int k = 0; k < size; k += 2) {
      const Integers one = terms[k].exponent + line_of(terms, k).exponents;
      const Integers other = terms[k + 1].exponent + line_of(terms, k + 1).exponents;
      top = __builtin_elementwise_max(top, __builtin_elementwise_max(one, other));
    }
    sums[row].exponents = top;
  }
  for (std::size_t row = 0; row < sums.size(); ++row) {
    const TensorCore::Term* terms = &rows[row][first];
    Doubles scale = 1;
    shift(scale, adder.kept_bits - sums[row].exponents);
    Doubles total = __builtin_elementwise_trunc(sums[row].values * scale);
    for (int k = 0; k < size; k += 2) {
      const Doubles one = terms[k].value * line_of(terms, k).values * scale;
      const Doubles other = terms[k + 1].value * line_of(terms, k + 1).values * scale;
      total += __builtin_elementwise_trunc(one) + __builtin_elementwise_trunc(other);
    }
    sums[row].values = total;
  }
}

/// Rounds what add_group has left.
template <Type result>
[[gnu::always_inline]] inline void normalize(const Adder& adder, Reals& sums) {
  constexpr int least = format_of(result).least_exponent;
  Doubles total = sums.values;
  shift(total, sums.exponents - adder.kept_bits);
  const Integers fields = __builtin_convertvector(
      __builtin_bit_cast(Vector<std::uint64_t>, total) >> 52 & 0x7ff, Integers);
  const Integers last_place = __builtin_elementwise_max(fields - 1023, Integers(least)) -
                              (result == Type::f16 ? 10 : adder.result_bits);
  shift(total, -last_place);
  total = result == Type::f16 ? __builtin_elementwise_roundeven(total)
                              : __builtin_elementwise_trunc(total);
  shift(total, last_place);
  // The hardware adds integers, so its zero is positive.
  Floats rounded = __builtin_convertvector(total + 0.0, Floats);
  if constexpr (result == Type::f16) {
    rounded = __builtin_elementwise_abs(rounded) > 65504.0F ? rounded * infinity : rounded;
  }
  assign(sums, rounded, least);
}

template <Type result>
[[gnu::always_inline]] inline void encode(const Doubles& sums, Line& line) {
  if constexpr (result == Type::f16) {
    for (int i = 0; i < line_size; ++i) line[i] = std::isnan(sums[i]) ? 0x7fff : to_f16(sums[i]);
  } else {
    const Words bits = __builtin_bit_cast(Words, __builtin_convertvector(sums, Floats));
    line = __builtin_bit_cast(Line, (bits & 0x7fffffffU) > 0x7f800000U ? Words(0x7fffffff) : bits);
  }
}

template <Type result>
[[gnu::always_inline]] inline void multiply_into(const Product& product,
                                                 const TensorCore::Terms* rows, const Strip& strip,
                                                 std::span<Line> lines) {
  const Adder adder = adder_for(product);
  const Format of_b = format_of(product.b);
  const Format of_c = format_of(product.c);
  const int least_in_b = (adder.as_halves ? format_of(Type::f16) : of_b).least_exponent;
  std::array<Reals, TensorCore::max_depth> b;
  for (int k = 0; k < product.shape.k; ++k) decode(strip[k], of_b, least_in_b, b[k]);
  const int depth = product.depth();
  std::array<Reals, TensorCore::max_rows> storage;
  const std::span sums = std::span(storage).first(lines.size());
  for (std::size_t row = 0; row < sums.size(); ++row) {
    decode(adder.as_halves ? Line{} : lines[row], of_c, of_c.least_exponent, sums[row]);
  }
  const int size = std::min(adder.group, depth);
  const bool is_in_order = !product.is_sparse && !adder.as_halves;
  for (int first = 0; first < depth; first += size) {
    if (is_in_order && size == 16) {
      add_group<16>(adder, rows, first, size, b.data(), sums);
    } else if (is_in_order && size == 8) {
      add_group<8>(adder, rows, first, size, b.data(), sums);
    } else {
      add_group<0>(adder, rows, first, size, b.data(), sums);
    }
    for (Reals& sum : sums) normalize<result>(adder, sum);
  }
  for (std::size_t row = 0; row < sums.size(); ++row) {
    if (adder.as_halves) {
      Reals c;
      decode(lines[row], of_c, of_c.least_exponent, c);
      sums[row].values += c.values;
    }
    encode<result>(sums[row].values, lines[row]);
  }
}

[[gnu::always_inline]] inline void multiply_reals(const Product& product,
                                                  const TensorCore::Terms* rows, const Strip& b,
                                                  std::span<Line> sums) {
  if (product.d == Type::f16) return multiply_into<Type::f16>(product, rows, b, sums);
  multiply_into<Type::f32>(product, rows, b, sums);
}

#ifdef __x86_64__
[[gnu::target("avx512f,avx512vl,avx512dq"), clang::min_vector_width(512)]] void multiply_avx512(
    const Product& product, const TensorCore::Terms* rows, const Strip& b, std::span<Line> sums) {
  multiply_reals(product, rows, b, sums);
}

[[gnu::target("avx2")]] void multiply_avx2(const Product& product, const TensorCore::Terms* rows,
                                           const Strip& b, std::span<Line> sums) {
  multiply_reals(product, rows, b, sums);
}
#endif

double integer_of(std::uint32_t bits, Type type) {
  if (!ptx::is_signed(type)) return bits;
  const int unused = 32 - ptx::bit_width(type);
  return static_cast<std::int32_t>(bits << unused) >> unused;
}

/// The column of a sparse A that its stored element `stored` of a row stands for. Four bits of
/// metadata describe a chunk of the row, and the four lanes of rows r and r + 8 share them out.
int sparse_column(const Product& product, const std::array<std::uint32_t, 32>& metadata, int row,
                  int stored) {
  const int bits = ptx::bit_width(product.a);
  const int width = bits == 32 ? 2 : bits == 4 ? 8 : 4;
  const int chunk = stored / (width / 2);
  const int within = stored % (width / 2);
  const int holders = product.shape.k / width / 4;
  const int holder = bits >= 16 ? chunk / 4 : chunk / 8 * 2 + row / 8;
  const int shift = bits >= 16 ? row / 8 * 16 + chunk % 4 * 4 : chunk % 8 * 4;
  const std::uint32_t indices =
      metadata[row % 8 * 4 + (product.selector * holders + holder) % 4] >> shift;
  // The indices count halves of a tf32, and pairs of 4-bit integers.
  const std::uint32_t index = bits == 32  ? (indices & 3) / 2
                              : bits == 4 ? (indices >> within / 2 * 2 & 3) * 2 + within % 2
                                          : indices >> within * 2 & 3;
  return chunk * width + static_cast<int>(index);
}

}  // namespace

TensorCore::TensorCore(const Product& product, std::span<const Strip> a,
                       const std::array<std::uint32_t, 32>& metadata)
    : product_(product) {
  const bool is_float = ptx::is_float(product.a);
  const bool as_halves = is_float && adder_for(product).as_halves;
  const Format format = format_of(product.a);
  const int least = (as_halves ? format_of(Type::f16) : format).least_exponent;
  const int depth = steps_of(product.depth(), product.a);
  for (int strip = 0; strip < std::ssize(a); ++strip) {
    for (int k = 0; k < depth; ++k) {
      const Line& line = a[strip][k];
      Reals reals{};
      if (is_float) {
        decode(line, format, least, reals);
      } else {
        for (int i = 0; i < line_size; ++i) reals.values[i] = integer_of(line[i], product.a);
      }
      if (product.negates) reals.values = -reals.values;
      const int place = as_halves ? k / 2 % 2 * (depth / 2) + k / 4 * 2 + k % 2 : k;
      const int first = strip * line_size;
      for (int i = 0; i < line_size; ++i) {
        rows_[first + i][place] = {reals.values[i], reals.exponents[i],
                                   static_cast<std::uint32_t>(k)};
      }
      if (!product.is_sparse) continue;
      for (int row = first; row < first + line_size; ++row) {
        rows_[row][place].step = sparse_column(product, metadata, row, k);
      }
    }
  }
}

void TensorCore::multiply(const Strip& b, std::span<Line> sums) const {
  if (product_.a == Type::b1) return count_bits(b, sums);
  if (product_.d == Type::s32) return multiply_integers(b, sums);
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) {
    return multiply_avx512(product_, rows_.data(), b, sums);
  }
  if (__builtin_cpu_supports("avx2")) return multiply_avx2(product_, rows_.data(), b, sums);
#endif
  multiply_reals(product_, rows_.data(), b, sums);
}

void TensorCore::count_bits(const Strip& b, std::span<Line> sums) const {
  for (std::size_t row = 0; row < sums.size(); ++row) {
    for (int k = 0; k < steps_of(product_.shape.k, Type::b1); ++k) {
      const auto word = static_cast<std::uint32_t>(rows_[row][k].value);
      for (int i = 0; i < line_size; ++i) {
        sums[row][i] += std::popcount(product_.uses_xor ? word ^ b[k][i] : word & b[k][i]);
      }
    }
  }
}

void TensorCore::multiply_integers(const Strip& b, std::span<Line> sums) const {
  using Limits = std::numeric_limits<std::int32_t>;
  std::array<std::array<double, line_size>, std::tuple_size_v<Strip>> values;
  for (int k = 0; k < product_.shape.k; ++k) {
    for (int i = 0; i < line_size; ++i) values[k][i] = integer_of(b[k][i], product_.b);
  }
  for (std::size_t row = 0; row < sums.size(); ++row) {
    std::array<double, line_size> total{};
    for (const Term& term : std::span(rows_[row]).first(product_.depth())) {
      for (int i = 0; i < line_size; ++i) total[i] += term.value * values[term.step][i];
    }
    for (int i = 0; i < line_size; ++i) {
      double sum = total[i] + static_cast<std::int32_t>(sums[row][i]);
      if (product_.saturates) sum = std::clamp<double>(sum, Limits::min(), Limits::max());
      sums[row][i] = static_cast<std::uint32_t>(static_cast<std::int64_t>(sum));
    }
  }
}

}  // namespace wattlab::jit::simt
