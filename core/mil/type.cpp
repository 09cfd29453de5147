#include "core/mil/type.h"

#include <algorithm>
#include <array>
#include <limits>

namespace wattlab::mil {
namespace {

struct DataTypeRow {
  DataType type;
  std::string_view name;
  int bits;
  std::optional<ElementType> held_as;
};

/// In the order of the enum.
constexpr auto data_types = std::to_array<DataTypeRow>({
    {DataType::boolean, "bool", 8, ElementType::boolean},
    {DataType::string, "string", 0, std::nullopt},
    {DataType::fp8e4m3fn, "fp8e4m3fn", 8, ElementType::f16},
    {DataType::fp8e5m2, "fp8e5m2", 8, ElementType::f16},
    {DataType::fp16, "fp16", 16, ElementType::f16},
    {DataType::bf16, "bf16", 16, ElementType::bf16},
    {DataType::fp32, "fp32", 32, ElementType::f32},
    {DataType::fp64, "fp64", 64, ElementType::f64},
    {DataType::int4, "int4", 4, ElementType::i8},
    {DataType::int8, "int8", 8, ElementType::i8},
    {DataType::int16, "int16", 16, ElementType::i16},
    {DataType::int32, "int32", 32, ElementType::i32},
    {DataType::int64, "int64", 64, ElementType::i64},
    {DataType::uint1, "uint1", 1, ElementType::u8},
    {DataType::uint2, "uint2", 2, ElementType::u8},
    {DataType::uint3, "uint3", 3, ElementType::u8},
    {DataType::uint4, "uint4", 4, ElementType::u8},
    {DataType::uint6, "uint6", 6, ElementType::u8},
    {DataType::uint8, "uint8", 8, ElementType::u8},
    {DataType::uint16, "uint16", 16, ElementType::u16},
    {DataType::uint32, "uint32", 32, ElementType::u32},
    {DataType::uint64, "uint64", 64, ElementType::u64},
});

const DataTypeRow& row_of(DataType type) { return data_types.at(static_cast<std::size_t>(type)); }

std::uint64_t saturating_product(std::uint64_t a, std::uint64_t b) {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<std::uint64_t>::max()
                                                : product;
}

std::string tensor_text(const Type& type) {
  if (!type.layout.empty()) return type.layout;
  if (!type.ranked) return fmt::format("tensor<{}, [*]>", to_string(type.element));
  if (type.shape.empty()) return std::string(to_string(type.element));
  return fmt::format("tensor<{}, {}>", to_string(type.element), format_shape(type.shape));
}

std::string parts_text(const Type& type) {
  std::string text;
  for (const Type& part : type.parts) text += (text.empty() ? "" : ", ") + to_string(part);
  return text;
}

}  // namespace

std::string_view to_string(DataType type) { return row_of(type).name; }
int bit_width(DataType type) { return row_of(type).bits; }
std::optional<ElementType> element_type(DataType type) { return row_of(type).held_as; }

std::optional<DataType> parse_data_type(std::string_view name) {
  const auto row = std::ranges::find(data_types, name, &DataTypeRow::name);
  if (row == data_types.end()) return std::nullopt;
  return row->type;
}

bool Type::has_static_shape() const {
  return (kind == TypeKind::tensor || kind == TypeKind::state) && ranked &&
         std::ranges::all_of(shape, [](std::int64_t size) { return size >= 0; });
}

std::optional<std::uint64_t> Type::element_count() const {
  if (!has_static_shape()) return std::nullopt;
  std::uint64_t count = 1;
  for (const std::int64_t size : shape) count = saturating_product(count, size);
  return count;
}

std::optional<std::uint64_t> Type::stored_bytes() const {
  const auto count = element_count();
  if (!count) return std::nullopt;
  const std::uint64_t bits = saturating_product(*count, bit_width(element));
  return bits / 8 + (bits % 8 != 0 ? 1 : 0);
}

std::string to_string(const Type& type) {
  switch (type.kind) {
    case TypeKind::tensor:
      return tensor_text(type);
    case TypeKind::state:
      return fmt::format("state<{}>", tensor_text(type));
    case TypeKind::list: {
      const bool known = !type.shape.empty() && type.shape[0] >= 0;
      return fmt::format("list<{}, {}>", parts_text(type),
                         known ? std::to_string(type.shape[0]) : "?");
    }
    case TypeKind::tuple:
      return fmt::format("tuple<{}>", parts_text(type));
    case TypeKind::dictionary:
      return fmt::format("dict<{}>", parts_text(type));
  }
  return {};
}

}  // namespace wattlab::mil
