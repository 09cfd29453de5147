#pragma once

#include <array>
#include <cstdint>

#include "core/kernel/kernel.h"

namespace wattlab {

/// A tensor map in the terms of cuTensorMapEncodeTiled, where the innermost dimension comes first.
struct TiledLayout {
  static constexpr int max_rank = 5;
  template <typename T>
  using PerDimension = std::array<T, max_rank>;

  int rank = 0;
  std::uint32_t element_bytes = 0;
  PerDimension<std::uint64_t> sizes{};
  /// In bytes, from the second dimension on.
  PerDimension<std::uint64_t> strides{};
  PerDimension<std::uint32_t> box{};
  PerDimension<std::uint32_t> element_strides{};
  /// In bytes: 0, 32, 64 or 128.
  int swizzle = 0;
};

/// Explains the first of the hardware's rules that it breaks. The failure has no place.
Status check_tiled_layout(const TiledLayout& layout);
/// The checked layout of a map of `buffer`.
Result<TiledLayout> tiled_layout(const TensorMap& map, const Tensor& buffer);

}  // namespace wattlab
