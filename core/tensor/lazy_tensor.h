#pragma once

#include <functional>

#include "core/tensor/compare.h"

namespace wattlab {

/// An array whose elements are made, or read from a file, as they are needed. It takes no memory
/// for them, however large it is.
struct LazyTensor {
  /// Each call gives the next elements, in row-major order. A copy goes on by itself.
  using Reader = std::function<Status(std::span<std::byte> into)>;

  static LazyTensor of(const Tensor& tensor);
  static LazyTensor repeating(Number value, ElementType type, Shape shape);

  /// Calls `visit` with each stretch of elements in turn, and the index of its first.
  Status scan(
      const std::function<void(std::size_t first, std::span<const std::byte>)>& visit) const;
  Result<Tensor> collect() const;

  ElementType type{};
  Shape shape;
  /// Stays at the first element.
  Reader reader;
};

// As their namesakes in compare.h.
Result<Tolerance> default_tolerance(ElementType type, const LazyTensor& want);
Result<Comparison> compare(const Tensor& got, const LazyTensor& want, Tolerance tolerance);

}  // namespace wattlab
