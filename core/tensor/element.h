#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

namespace wattlab {

/// A boolean takes one byte, 0 or 1. MLIR's `index` is i64.
enum class ElementType { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 };

enum class ElementKind { boolean, signed_integer, unsigned_integer, floating };

std::span<const ElementType> all_element_types();
std::string_view to_string(ElementType type);
std::optional<ElementType> parse_element_type(std::string_view name);
std::size_t size_of(ElementType type);
ElementKind kind_of(ElementType type);
inline bool is_float(ElementType type) { return kind_of(type) == ElementKind::floating; }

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

}  // namespace wattlab
