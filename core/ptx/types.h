#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace wattlab::ptx {

// clang-format off
enum class Type : std::uint8_t {
  none, pred,
  b8, b16, b32, b64, b128, u8, u16, u32, u64, s8, s16, s32, s64,
  f16, f16x2, bf16, bf16x2, tf32, f32, f32x2, f64, u16x2, s16x2,
  // Formats that only conversions and matrix instructions name.
  b1, u2, s2, u4, s4, e4m3, e5m2, e3m2, e2m3, e2m1, ue8m0, ue4m3,
  e4m3x2, e5m2x2, e3m2x2, e2m3x2, e2m1x2, ue8m0x2, e4m3x4, e5m2x4, e3m2x4, e2m3x4, e2m1x4,
  texref, samplerref, surfref,
};
// clang-format on

enum class TypeKind : std::uint8_t {
  none,
  predicate,
  bits,
  unsigned_integer,
  signed_integer,
  floating,
  opaque,
};

/// Without the dot.
std::string_view to_string(Type type);
std::optional<Type> parse_type(std::string_view name);
TypeKind kind_of(Type type);
/// Of the whole value: 32 for f16x2, 1 for pred.
int bit_width(Type type);
inline std::size_t size_of(Type type) { return (bit_width(type) + 7) / 8; }
inline bool is_float(Type type) { return kind_of(type) == TypeKind::floating; }
inline bool is_signed(Type type) { return kind_of(type) == TypeKind::signed_integer; }
/// Whether a variable or a register may have this type.
bool is_declarable(Type type);

/// `generic` is an instruction that names no space.
enum class Space : std::uint8_t { generic, reg, global, shared, constant, local, param, tex };

/// Without the dot.
std::string_view to_string(Space space);
/// Takes "shared::cta", "param::func" and the like too.
std::optional<Space> parse_space(std::string_view name);

}  // namespace wattlab::ptx
