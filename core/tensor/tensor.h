#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/result.h"
#include "core/tensor/element.h"

namespace wattlab {

/// Row-major. A scalar has no dimensions.
using Shape = std::vector<std::int64_t>;

/// A dimension that a signature leaves open.
inline constexpr std::int64_t dynamic_size = -1;
inline constexpr std::size_t max_rank = 32;
inline constexpr std::size_t max_tensor_bytes = std::size_t{16} << 30;

/// "[2, ?, 3]"
std::string format_shape(const Shape& shape);
/// "f32[2, 3]", or "f32" for a scalar.
std::string format_type(ElementType type, const Shape& shape);
/// Refuses negative dimensions and sizes past the limits.
Result<std::size_t> byte_size(ElementType type, const Shape& shape);

/// A dense array. Copies are cheap: they share storage until one is written.
class Tensor {
 public:
  /// Holds no elements.
  Tensor() = default;
  /// Storage is aligned to 64 bytes.
  static Result<Tensor> zeros(ElementType type, Shape shape);
  static Result<Tensor> copy_of(ElementType type, Shape shape, std::span<const std::byte> bytes);
  /// Borrows `bytes`, which `owner` keeps alive. They need not be aligned.
  static Result<Tensor> view_of(ElementType type, Shape shape, std::span<const std::byte> bytes,
                                std::shared_ptr<const void> owner);
  static Tensor scalar(ElementType type, Number value);

  ElementType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  /// The number of elements.
  std::size_t size() const { return bytes_.size() / size_of(type_); }

  std::span<const std::byte> bytes() const { return bytes_; }
  /// Takes a private, aligned copy first if the storage is shared or borrowed.
  std::span<std::byte> mutable_bytes();

  Number at(std::size_t index) const;
  void set(std::size_t index, Number value);

  /// The same bytes under another type or shape of the same total size.
  Result<Tensor> viewed_as(ElementType type, Shape shape) const;
  Result<Tensor> converted_to(ElementType type) const;

 private:
  ElementType type_ = ElementType::u8;
  Shape shape_{0};
  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
  bool borrowed_ = false;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// The coordinates of the element at a row-major `index`.
Shape coordinates(const Shape& shape, std::size_t index);

}  // namespace wattlab
