#include "core/tensor/element.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>

#include "core/base/text.h"
#include "core/tensor/doubles.h"

namespace wattlab {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Traits {
  std::string_view name;
  std::size_t size;
  ElementKind kind;
};

using enum ElementType;
constexpr std::array types{boolean, i8,  i16,  i32, i64, u8,   u16, u32,
                           u64,     f16, bf16, f32, f64, e4m3, e5m2};
constexpr std::array<Traits, types.size()> traits{{
    {"bool", 1, ElementKind::boolean},
    {"i8", 1, ElementKind::signed_integer},
    {"i16", 2, ElementKind::signed_integer},
    {"i32", 4, ElementKind::signed_integer},
    {"i64", 8, ElementKind::signed_integer},
    {"u8", 1, ElementKind::unsigned_integer},
    {"u16", 2, ElementKind::unsigned_integer},
    {"u32", 4, ElementKind::unsigned_integer},
    {"u64", 8, ElementKind::unsigned_integer},
    {"f16", 2, ElementKind::floating},
    {"bf16", 2, ElementKind::floating},
    {"f32", 4, ElementKind::floating},
    {"f64", 8, ElementKind::floating},
    {"e4m3", 1, ElementKind::floating},
    {"e5m2", 1, ElementKind::floating},
}};

const Traits& traits_of(ElementType type) { return traits[static_cast<std::size_t>(type)]; }

template <typename T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void store(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

/// Rounds once, straight from double, to a float with that many bits.
template <int FractionBits, int Bits = 16, bool HasInfinity = true>
std::uint16_t to_narrow_float(double value) {
  constexpr std::uint64_t bias = (1 << (Bits - 2 - FractionBits)) - 1;
  constexpr std::uint64_t sign_bit = 1 << (Bits - 1);
  constexpr std::uint64_t overflow = HasInfinity ? (2 * bias + 1) << FractionBits : sign_bit - 1;
  constexpr int dropped = 52 - FractionBits;
  constexpr std::uint64_t least_normal = (1024 - bias) << 52;
  const std::uint64_t sign = std::bit_cast<std::uint64_t>(value) >> (64 - Bits) & sign_bit;
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(value));
  if (std::isnan(value)) return sign | overflow | 1 << (FractionBits - 1);
  if (bits < least_normal) {
    // The last place of this sum is worth the least subnormal, so the addition does the rounding.
    constexpr std::uint64_t large = least_normal + (std::uint64_t{dropped} << 52);
    return sign |
           (std::bit_cast<std::uint64_t>(std::abs(value) + std::bit_cast<double>(large)) - large);
  }
  // Ties go to even, and a carry out of the fraction adds to the exponent.
  const std::uint64_t rounded =
      (bits + (1ULL << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
  return sign | std::min(rounded - ((1023 - bias) << FractionBits), overflow);
}

template <typename Stored, typename Convert = std::identity>
void load_each(const std::byte* from, std::span<double> into, Convert convert = {}) {
  for (std::size_t i = 0; i < into.size(); ++i) {
    into[i] = static_cast<double>(convert(load<Stored>(from + i * sizeof(Stored))));
  }
}

template <typename Stored, typename Convert = std::identity>
void store_each(std::byte* to, std::span<const double> values, Convert convert = {}) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    store(to + i * sizeof(Stored), static_cast<Stored>(convert(values[i])));
  }
}

std::uint64_t to_bits(Number number) {
  const double* real = std::get_if<double>(&number);
  if (real == nullptr) return std::visit([](auto n) { return std::uint64_t(n); }, number);
  if (std::isnan(*real)) return 0;
  if (*real >= 0x1p64) return UINT64_MAX;
  if (*real >= 0) return static_cast<std::uint64_t>(*real);
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(std::max(*real, -0x1p63)));
}

}  // namespace

std::span<const ElementType> all_element_types() { return types; }
std::string_view to_string(ElementType type) { return traits_of(type).name; }
std::size_t size_of(ElementType type) { return traits_of(type).size; }
ElementKind kind_of(ElementType type) { return traits_of(type).kind; }

ElementType as_stored_in_npy(ElementType type) {
  return type == bf16 ? u16 : type == e4m3 || type == e5m2 ? u8 : type;
}

std::optional<ElementType> parse_element_type(std::string_view name) {
  const std::string lower = to_lower(name);
  if (lower == "index") return i64;
  const auto* found = std::ranges::find(traits, lower, &Traits::name);
  if (found == traits.end()) return std::nullopt;
  return types[found - traits.begin()];
}

double to_double(Number number) {
  return std::visit([](auto n) { return static_cast<double>(n); }, number);
}

std::string to_string(Number number) {
  return std::visit([](auto n) { return fmt::format("{}", n); }, number);
}

std::string format_element(Number number, ElementType type) {
  if (type == f32) return fmt::format("{}", static_cast<float>(to_double(number)));
  if (is_float(type) && type != f64) return fmt::format("{:.5g}", to_double(number));
  return to_string(number);
}

bool fits(Number number, ElementType type) {
  std::array<std::byte, 8> cell{};
  store_element(type, cell.data(), number);
  const Number kept = load_element(type, cell.data());
  const double wanted = to_double(number);
  if (is_float(type)) return std::isfinite(to_double(kept)) || !std::isfinite(wanted);
  const bool beyond = std::holds_alternative<double>(number) && wanted >= 0x1p64;
  return !beyond && to_double(kept) == wanted;
}

Number load_element(ElementType type, const std::byte* from) {
  switch (type) {
    case boolean:
      return std::uint64_t{load<std::uint8_t>(from) != 0};
    case i8:
      return std::int64_t{load<std::int8_t>(from)};
    case i16:
      return std::int64_t{load<std::int16_t>(from)};
    case i32:
      return std::int64_t{load<std::int32_t>(from)};
    case i64:
      return load<std::int64_t>(from);
    case u8:
      return std::uint64_t{load<std::uint8_t>(from)};
    case u16:
      return std::uint64_t{load<std::uint16_t>(from)};
    case u32:
      return std::uint64_t{load<std::uint32_t>(from)};
    case u64:
      return load<std::uint64_t>(from);
    case f16:
      return double{f16_to_float(load<std::uint16_t>(from))};
    case bf16:
      return double{bf16_to_float(load<std::uint16_t>(from))};
    case e4m3:
      return double{e4m3_to_float(load<std::uint8_t>(from))};
    case e5m2:
      return double{e5m2_to_float(load<std::uint8_t>(from))};
    case f32:
      return double{load<float>(from)};
    case f64:
      break;
  }
  return load<double>(from);
}

void store_element(ElementType type, std::byte* to, Number number) {
  switch (type) {
    case boolean:
      return store<std::uint8_t>(to, to_double(number) != 0);
    case f16:
      return store(to, to_f16(to_double(number)));
    case bf16:
      return store(to, to_bf16(to_double(number)));
    case e4m3:
      return store(to, to_e4m3(to_double(number)));
    case e5m2:
      return store(to, to_e5m2(to_double(number)));
    case f32:
      return store(to, std::visit([](auto n) { return static_cast<float>(n); }, number));
    case f64:
      return store(to, to_double(number));
    default:
      const std::uint64_t bits = to_bits(number);
      std::memcpy(to, &bits, size_of(type));
  }
}

void load_doubles(ElementType type, const std::byte* from, std::span<double> into) {
  switch (type) {
    case boolean:
      return load_each<std::uint8_t>(from, into, [](auto flag) { return flag != 0; });
    case i8:
      return load_each<std::int8_t>(from, into);
    case i16:
      return load_each<std::int16_t>(from, into);
    case i32:
      return load_each<std::int32_t>(from, into);
    case i64:
      return load_each<std::int64_t>(from, into);
    case u8:
      return load_each<std::uint8_t>(from, into);
    case u16:
      return load_each<std::uint16_t>(from, into);
    case u32:
      return load_each<std::uint32_t>(from, into);
    case u64:
      return load_each<std::uint64_t>(from, into);
    case f16:
      return load_each<std::uint16_t>(from, into, [](auto bits) { return f16_to_float(bits); });
    case bf16:
      return load_each<std::uint16_t>(from, into, [](auto bits) { return bf16_to_float(bits); });
    case e4m3:
      return load_each<std::uint8_t>(from, into, e4m3_to_float);
    case e5m2:
      return load_each<std::uint8_t>(from, into, e5m2_to_float);
    case f32:
      return load_each<float>(from, into);
    case f64:
      return load_each<double>(from, into);
  }
}

void store_doubles(ElementType type, std::byte* to, std::span<const double> values) {
  const auto whole = [](double value) { return static_cast<std::int64_t>(value); };
  switch (type) {
    case boolean:
      return store_each<std::uint8_t>(to, values, [](double value) { return value != 0; });
    case i8:
    case u8:
      return store_each<std::uint8_t>(to, values, whole);
    case i16:
    case u16:
      return store_each<std::uint16_t>(to, values, whole);
    case i32:
    case u32:
      return store_each<std::uint32_t>(to, values, whole);
    case i64:
    case u64:
      return store_each<std::uint64_t>(to, values, whole);
    case f16:
      return store_each<std::uint16_t>(to, values,
                                       [](double value) { return to_narrow_float<10>(value); });
    case bf16:
      return store_each<std::uint16_t>(to, values,
                                       [](double value) { return to_narrow_float<7>(value); });
    case e4m3:
      return store_each<std::uint8_t>(to, values, to_e4m3);
    case e5m2:
      return store_each<std::uint8_t>(to, values, to_e5m2);
    case f32:
      return store_each<float>(to, values);
    case f64:
      return store_each<double>(to, values);
  }
}

float f16_to_float(std::uint16_t bits) {
  const std::uint32_t magnitude = (bits & 0x7FFFU) << 13;
  const float size = (bits & 0x7C00) == 0x7C00 ? std::bit_cast<float>(magnitude | 0x7F800000)
                                               : std::bit_cast<float>(magnitude) * 0x1p112F;
  return (bits & 0x8000) != 0 ? -size : size;
}

float bf16_to_float(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
std::uint16_t to_f16(double value) { return to_narrow_float<10>(value); }
std::uint16_t to_bf16(double value) { return to_narrow_float<7>(value); }

float e4m3_to_float(std::uint8_t bits) {
  const std::uint32_t magnitude = bits & 0x7FU;
  const float size = magnitude == 0x7F ? NAN : std::bit_cast<float>(magnitude << 20) * 0x1p120F;
  return (bits & 0x80) != 0 ? -size : size;
}

float e5m2_to_float(std::uint8_t bits) { return f16_to_float(bits << 8); }
std::uint8_t to_e4m3(double value) { return to_narrow_float<3, 8, false>(value); }
std::uint8_t to_e5m2(double value) { return to_narrow_float<2, 8>(value); }

}  // namespace wattlab
