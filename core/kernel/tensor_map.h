#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/kernel/kernel.h"

namespace wattlab {

/// The pixels that an im2col copy visits. The corners are offsets from those of the image, along W,
/// H and D.
struct PixelBox {
  std::array<std::int16_t, 3> lower{};
  std::array<std::int16_t, 3> upper{};
};

/// A tensor map in the driver's terms, where the innermost dimension comes first.
struct MapLayout {
  static constexpr int max_rank = 5;
  template <typename T>
  using PerDimension = std::array<T, max_rank>;

  int rank = 0;
  std::uint32_t element_bytes = 0;
  PerDimension<std::uint64_t> sizes{};
  /// In bytes, from the second dimension on.
  PerDimension<std::uint64_t> strides{};
  /// For im2col, the channels and then the pixels.
  PerDimension<std::uint32_t> box{};
  PerDimension<std::uint32_t> element_strides{};
  /// In bytes: 0, 32, 64 or 128.
  int swizzle = 0;
  std::optional<PixelBox> im2col;
};

/// Explains the first of the hardware's rules that it breaks. The failure has no place.
Status check_map_layout(const MapLayout& layout);
/// The checked layout of a map of `buffer`.
Result<MapLayout> map_layout(const TensorMap& map, const Tensor& buffer);

}  // namespace wattlab
