#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

namespace wattlab {

/// A boolean takes one byte, 0 or 1. MLIR's `index` is i64. e4m3 is the FP8 type with no infinity.
enum class ElementType {
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f16,
  bf16,
  f32,
  f64,
  e4m3,
  e5m2
};

enum class ElementKind { boolean, signed_integer, unsigned_integer, floating };

std::span<const ElementType> all_element_types();
std::string_view to_string(ElementType type);
std::optional<ElementType> parse_element_type(std::string_view name);
std::size_t size_of(ElementType type);
ElementKind kind_of(ElementType type);
inline bool is_float(ElementType type) { return kind_of(type) == ElementKind::floating; }
/// The type itself, or for one that NumPy lacks, the unsigned integer that holds its bits.
ElementType as_stored_in_npy(ElementType type);
inline bool numpy_has(ElementType type) { return as_stored_in_npy(type) == type; }

/// Holds any element exactly.
using Number = std::variant<std::int64_t, std::uint64_t, double>;

double to_double(Number number);
std::string to_string(Number number);
/// With no more digits than `type` holds.
std::string format_element(Number number, ElementType type);
/// False for a fraction or an out-of-range value in an integer type, or a finite value that
/// overflows a float type.
bool fits(Number number, ElementType type);

Number load_element(ElementType type, const std::byte* from);
/// Floats round to nearest, ties to even. Integers wrap; a float stored as one is truncated.
void store_element(ElementType type, std::byte* to, Number number);

float f16_to_float(std::uint16_t bits);
float bf16_to_float(std::uint16_t bits);
std::uint16_t to_f16(double value);
std::uint16_t to_bf16(double value);
float e4m3_to_float(std::uint8_t bits);
float e5m2_to_float(std::uint8_t bits);
/// NaN for what rounds to more than 448.
std::uint8_t to_e4m3(double value);
std::uint8_t to_e5m2(double value);

}  // namespace wattlab
