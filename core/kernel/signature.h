#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/tensor/tensor.h"

namespace wattlab {

enum class Passing {
  /// One number, by value.
  scalar,
  /// A struct by value, as u8 elements.
  bytes,
  /// Memory that the kernel may write: a pointer, a memref or a MIL state.
  buffer,
  /// A tensor that the kernel only reads.
  tensor,
  /// A 64-bit PTX parameter, which may hold a number or an address.
  scalar_or_buffer,
};

/// The order of an image's channels.
enum class ImageLayout { none, grayscale, rgb, bgr };

/// A parameter or a result, with as much as the source says about it.
struct Parameter {
  std::string name;
  Passing passing = Passing::scalar;
  /// Unknown for what a PTX pointer points at.
  std::optional<ElementType> type;
  /// Unknown for a PTX pointer or an unranked type. A dimension may be `dynamic_size`.
  std::optional<Shape> shape;
  /// True where only the width is declared, as in MLIR's `i32` and PTX's `.b32` or `.u32`.
  bool any_sign = false;
  /// True where any type of that width will do, as in PTX's `.b32`.
  bool any_kind = false;
  /// A size to use for an open `shape` when the experiment gives none.
  std::optional<Shape> default_shape;
  Location location;
  /// True where `type` is only the default, as for a `char*` or a `float4*`.
  bool any_type = false;
  /// The size of what a pointer points at, as far as can be told.
  std::int64_t pointee_bytes = 0;
  /// Every element's value where the experiment leaves the parameter out.
  std::optional<double> default_value;
  /// It is used as a position in a tensor, so random values would not do.
  bool is_index = false;
  ImageLayout image = ImageLayout::none;
  /// For a result that stands for text: the text of each value, from 0.
  std::vector<std::string> labels;
};

/// A small launch that a grid kernel's declarations allow.
struct SmallLaunch {
  Shape grid;
  Shape block;
  std::int64_t shared_bytes = 0;
};

struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
  /// A result that the source does not name has an empty name.
  std::vector<Parameter> results;
  /// MIL matches arguments and results by name; the others by order.
  bool matched_by_name = false;
  Location location;
  SmallLaunch small_launch;
  /// The compiler chose the block and the shared memory, which are those of `small_launch`.
  bool has_fixed_block = false;
};

/// A `__constant__` or `__device__` variable, which an experiment can set.
struct VariableDeclaration {
  std::string name;
  /// Unknown where it is declared as bytes.
  std::optional<ElementType> type;
  std::size_t bytes = 0;
};

/// "f32[4, ?]", "pointer", "struct of 24 bytes".
std::string format_type(const Parameter& parameter);
/// "saxpy(n: u32, x: pointer) -> (f32)"
std::string to_string(const Signature& signature);

}  // namespace wattlab
