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
  /// How far below the least exponent of the result the alignment can go.
  int underflow = 0;
  /// From sm_90 on, ptxas makes two f16 products of an `mma` on FP8. Each takes every other pair of
  /// elements, and C is added last, with ordinary rounding.
  bool as_halves = false;
};

Adder adder_for(const Product& product) {
  const int generation = product.architecture;
  const int kept_bits = generation >= 90 ? 25 : generation >= 75 ? 24 : 23;
  const int halves = generation >= 90 ? 16 : generation >= 75 ? 8 : 4;
  const int bits = format_of(product.a).width;
  Adder adder{.group = halves * 16 / bits, .kept_bits = kept_bits, .underflow = kept_bits - 18};
  if (bits == 8 && generation >= 90 && !product.is_wgmma) {
    adder.group = product.depth() / 2;
    adder.as_halves = true;
  } else if (bits == 8) {
    adder.kept_bits = adder.result_bits = 13;
  }
  return adder;
}

// The loops over a line are for the compiler to vectorize, so all of this is inlined into a
// function for each width of vector.

struct Reals {
  std::array<double, line_size> values;
  std::array<std::int32_t, line_size> exponents;
};

[[gnu::always_inline]] inline double power_of_two(std::int32_t exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

[[gnu::always_inline]] inline void assign(Reals& reals, int i, float value, int least_exponent) {
  const std::uint32_t magnitude = std::bit_cast<std::uint32_t>(value) & 0x7fffffff;
  const std::int32_t exponent = static_cast<std::int32_t>(magnitude >> 23) - 127;
  reals.values[i] = value;
  reals.exponents[i] = magnitude == 0 ? exponent_of_zero : std::max(exponent, least_exponent);
}

[[gnu::always_inline]] inline Reals decode(const Line& line, Format format, int least_exponent) {
  const auto rebias = std::bit_cast<float>((253 + format.least_exponent) << 23);
  Reals reals;
#pragma clang loop vectorize_width(8) unroll(disable)
  for (int i = 0; i < line_size; ++i) {
    const std::uint32_t bits = line[i] & format.used_bits;
    const std::uint32_t magnitude = bits & ((1U << (format.width - 1)) - 1);
    const float finite = std::bit_cast<float>(magnitude << (23 - format.fraction_bits)) * rebias;
    const float special = magnitude == format.first_special ? format.first_special_value : nan;
    const float size = magnitude < format.first_special ? finite : special;
    const std::uint32_t sign = bits >> (format.width - 1) << 31;
    assign(reals, i, std::bit_cast<float>(std::bit_cast<std::uint32_t>(size) | sign),
           least_exponent);
  }
  return reals;
}

/// Adds the products of `terms` to `sums`.
template <Type result>
[[gnu::always_inline]] inline void add_group(const Adder& adder,
                                             std::span<const TensorCore::Term> terms,
                                             const Reals* b, Reals& sums) {
  constexpr int least = format_of(result).least_exponent;
  std::array<std::int32_t, line_size> top;
  for (int i = 0; i < line_size; ++i) top[i] = std::max(sums.exponents[i], least - adder.underflow);
  for (const TensorCore::Term& term : terms) {
    const auto& exponents = b[term.step].exponents;
    for (int i = 0; i < line_size; ++i) top[i] = std::max(top[i], term.exponent + exponents[i]);
  }
  std::array<double, line_size> scale;
  std::array<double, line_size> total;
#pragma clang loop vectorize_width(8) unroll(disable)
  for (int i = 0; i < line_size; ++i) {
    scale[i] = power_of_two(adder.kept_bits - top[i]);
    total[i] = std::trunc(sums.values[i] * scale[i]);
  }
  for (const TensorCore::Term& term : terms) {
    const auto& values = b[term.step].values;
    for (int i = 0; i < line_size; ++i) total[i] += std::trunc(term.value * values[i] * scale[i]);
  }
  const int fraction_bits = result == Type::f16 ? 10 : adder.result_bits;
#pragma clang loop vectorize_width(8) unroll(disable)
  for (int i = 0; i < line_size; ++i) {
    const double exact = total[i] * power_of_two(top[i] - adder.kept_bits);
    const auto field = static_cast<std::int32_t>(std::bit_cast<std::uint64_t>(exact) >> 52 & 0x7ff);
    const std::int32_t last_place = std::max(field - 1023, least) - fraction_bits;
    const double units = exact * power_of_two(-last_place);
    const double whole = result == Type::f16 ? std::nearbyint(units) : std::trunc(units);
    // The hardware adds integers, so its zero is positive.
    auto rounded = static_cast<float>(whole * power_of_two(last_place) + 0.0);
    if constexpr (result == Type::f16) rounded *= std::abs(rounded) > 65504 ? infinity : 1;
    assign(sums, i, rounded, least);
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
  for (int k = 0; k < product.shape.k; ++k) b[k] = decode(strip[k], of_b, least_in_b);
  const int depth = product.depth();
  for (std::size_t row = 0; row < lines.size(); ++row) {
    Line& line = lines[row];
    const Reals c = decode(line, of_c, of_c.least_exponent);
    Reals sums = adder.as_halves ? decode({}, of_c, 0) : c;
    for (int first = 0; first < depth; first += adder.group) {
      const auto count = static_cast<std::size_t>(std::min(adder.group, depth - first));
      add_group<result>(adder, {&rows[row][first], count}, b.data(), sums);
    }
    if (adder.as_halves) {
      for (int i = 0; i < line_size; ++i) sums.values[i] += c.values[i];
    }
    for (int i = 0; i < line_size; ++i) {
      const double sum = sums.values[i];
      if constexpr (result == Type::f16) {
        line[i] = std::isnan(sum) ? 0x7fff : to_f16(sum);
      } else {
        const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(sum));
        line[i] = std::isnan(sum) ? 0x7fffffff : bits;
      }
    }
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
      const Reals reals = is_float ? decode(line, format, least) : Reals{};
      const int place = as_halves ? k / 2 % 2 * (depth / 2) + k / 4 * 2 + k % 2 : k;
      for (int i = 0; i < line_size; ++i) {
        const int row = strip * line_size + i;
        const double value = is_float ? reals.values[i] : integer_of(line[i], product.a);
        const int step = product.is_sparse ? sparse_column(product, metadata, row, k) : k;
        rows_[row][place] = {product.negates ? -value : value, reals.exponents[i],
                             static_cast<std::uint32_t>(step)};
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
