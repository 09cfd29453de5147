#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor/tensor.h"

namespace wattlab::mil {

/// MIL's element types, under the names that its text gives them.
enum class DataType {
  boolean,
  string,
  fp8e4m3fn,
  fp8e5m2,
  fp16,
  bf16,
  fp32,
  fp64,
  int4,
  int8,
  int16,
  int32,
  int64,
  uint1,
  uint2,
  uint3,
  uint4,
  uint6,
  uint8,
  uint16,
  uint32,
  uint64,
};

std::string_view to_string(DataType type);
std::optional<DataType> parse_data_type(std::string_view name);
/// The width in a weights file; 0 for a string.
int bit_width(DataType type);
/// The type of a Tensor that holds such elements: i8 or u8 for those below a byte, f16 for the
/// 8-bit floats, and none for a string.
std::optional<ElementType> element_type(DataType type);

enum class TypeKind {
  /// A scalar is a tensor with no dimensions.
  tensor,
  /// A tensor that lasts from one run to the next. `element` and `shape` describe that tensor.
  state,
  list,
  tuple,
  dictionary,
};

struct Type {
  TypeKind kind = TypeKind::tensor;
  DataType element = DataType::fp32;
  /// A dimension may be `dynamic_size`. For a list, its length alone.
  Shape shape;
  /// False where not even the number of dimensions is known.
  bool ranked = true;
  /// A list's element type, a tuple's members, or a dictionary's key and value.
  std::vector<Type> parts;
  /// The full text of a tensor type with a memory layout, such as `tensor_buffer<…>`.
  std::string layout;

  /// True for a tensor or a state with every dimension known.
  bool has_static_shape() const;
  /// Saturates. Empty without a static shape.
  std::optional<std::uint64_t> element_count() const;
  /// With the elements packed as a weights file packs them.
  std::optional<std::uint64_t> stored_bytes() const;

  bool operator==(const Type&) const = default;
};

/// As MIL 1.3 spells it: "tensor<fp16, [1, ?]>", or "int32" for a scalar.
std::string to_string(const Type& type);

}  // namespace wattlab::mil
