#include "core/ptx/types.h"

#include <array>

namespace wattlab::ptx {
namespace {

struct TypeInfo {
  std::string_view name;
  TypeKind kind;
  int bits;
};

constexpr TypeKind bits = TypeKind::bits;
constexpr TypeKind natural = TypeKind::unsigned_integer;
constexpr TypeKind whole = TypeKind::signed_integer;
constexpr TypeKind real = TypeKind::floating;
constexpr TypeKind opaque = TypeKind::opaque;

// clang-format off
constexpr auto types = std::to_array<TypeInfo>({
    {"", TypeKind::none, 0}, {"pred", TypeKind::predicate, 1},
    {"b8", bits, 8}, {"b16", bits, 16}, {"b32", bits, 32}, {"b64", bits, 64}, {"b128", bits, 128},
    {"u8", natural, 8}, {"u16", natural, 16}, {"u32", natural, 32}, {"u64", natural, 64},
    {"s8", whole, 8}, {"s16", whole, 16}, {"s32", whole, 32}, {"s64", whole, 64},
    {"f16", real, 16}, {"f16x2", real, 32}, {"bf16", real, 16}, {"bf16x2", real, 32},
    {"tf32", real, 32}, {"f32", real, 32}, {"f32x2", real, 64}, {"f64", real, 64},
    {"u16x2", natural, 32}, {"s16x2", whole, 32},
    {"b1", bits, 1}, {"u2", natural, 2}, {"s2", whole, 2}, {"u4", natural, 4}, {"s4", whole, 4},
    {"e4m3", real, 8}, {"e5m2", real, 8}, {"e3m2", real, 8}, {"e2m3", real, 8}, {"e2m1", real, 4},
    {"ue8m0", real, 8}, {"ue4m3", real, 8},
    {"e4m3x2", real, 16}, {"e5m2x2", real, 16}, {"e3m2x2", real, 16}, {"e2m3x2", real, 16},
    {"e2m1x2", real, 8}, {"ue8m0x2", real, 16},
    {"e4m3x4", real, 32}, {"e5m2x4", real, 32}, {"e3m2x4", real, 32}, {"e2m3x4", real, 32},
    {"e2m1x4", real, 16},
    {"texref", opaque, 64}, {"samplerref", opaque, 64}, {"surfref", opaque, 64},
});
// clang-format on
static_assert(types.size() == static_cast<std::size_t>(Type::surfref) + 1);

constexpr auto spaces = std::to_array<std::string_view>(
    {"generic", "reg", "global", "shared", "const", "local", "param", "tex"});

const TypeInfo& row(Type type) { return types[static_cast<std::size_t>(type)]; }

}  // namespace

std::string_view to_string(Type type) { return row(type).name; }
TypeKind kind_of(Type type) { return row(type).kind; }
int bit_width(Type type) { return row(type).bits; }

std::optional<Type> parse_type(std::string_view name) {
  for (std::size_t i = 1; i < types.size(); ++i) {
    if (types[i].name == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

bool is_declarable(Type type) {
  return (type >= Type::pred && type <= Type::f16x2) || type == Type::f32 || type == Type::f64 ||
         kind_of(type) == TypeKind::opaque;
}

std::string_view to_string(Space space) { return spaces[static_cast<std::size_t>(space)]; }

std::optional<Space> parse_space(std::string_view name) {
  if (name == "shared::cta" || name == "shared::cluster") return Space::shared;
  if (name == "param::entry" || name == "param::func") return Space::param;
  for (std::size_t i = 1; i < spaces.size(); ++i) {
    if (spaces[i] == name) return static_cast<Space>(i);
  }
  return std::nullopt;
}

}  // namespace wattlab::ptx
