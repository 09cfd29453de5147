#pragma once

#include <string>
#include <vector>

#include "core/tensor/tensor.h"

namespace wattlab::testing {

/// The text of a kernel, with the shape and type of each argument.
struct KernelText {
  std::string text;
  std::vector<Shape> shapes;
  ElementType type = ElementType::f32;

  std::vector<Tensor> arguments(unsigned seed) const;
};

struct Matmul {
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  /// 0 for no batch dimension.
  std::int64_t batch = 0;
  bool transpose_a = false;
  bool transpose_b = false;
  bool dynamic = false;
  /// Adds to a third argument, in place of starting from zero.
  bool accumulates = false;
  ElementType input = ElementType::f32;
  ElementType output = ElementType::f32;
};
KernelText matmul_kernel(const Matmul& matmul);

/// Square, and padded so that a stride of 1 keeps the size.
struct Convolution {
  std::int64_t size = 1;
  std::int64_t channels = 1;
  std::int64_t filters = 1;
  std::int64_t window = 1;
  std::int64_t stride = 1;
  std::int64_t batch = 1;
  bool channels_first = false;

  std::int64_t output_size() const { return (size - 1) / stride + 1; }
};
KernelText convolution_kernel(const Convolution& convolution);

/// max(x × y + x, 0) − y, as four operations.
KernelText chain_kernel(const Shape& shape, ElementType type, bool dynamic);
KernelText softmax_kernel(const Shape& shape, std::size_t axis, bool dynamic);
KernelText layer_norm_kernel(std::int64_t rows, std::int64_t columns);
/// `combiner` is an operation such as "arith.addf".
KernelText reduce_kernel(const Shape& shape, std::size_t axis, const std::string& combiner,
                         ElementType type);

}  // namespace wattlab::testing
