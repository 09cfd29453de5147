#pragma once

#include <array>
#include <cstdint>

#include "core/kernel/loaded_module.h"
#include "core/kernel/tensor_map.h"
#include "core/ptx/types.h"

namespace wattlab::jit::simt {

/// What `tensormap.replace` can set. Each has the name of its modifier.
enum class MapField {
  global_address,
  rank,
  box_dim,
  global_dim,
  global_stride,
  element_stride,
  elemtype,
  interleave_layout,
  swizzle_mode,
  fill_mode
};

/// The 128 bytes of a tensor map, whose layout is `cpu`'s own. The fields hold what
/// `tensormap.replace` is given, so a map may be built from zeros.
struct EncodedMap {
  std::uint64_t global_address = 0;
  MapLayout::PerDimension<std::uint64_t> global_stride{};
  MapLayout::PerDimension<std::uint32_t> global_dim{};
  MapLayout::PerDimension<std::uint32_t> box_dim{};
  MapLayout::PerDimension<std::uint32_t> element_stride{};
  /// One less than the number of dimensions.
  std::uint8_t rank = 0;
  std::uint8_t elemtype = 0;
  std::uint8_t interleave_layout = 0;
  std::uint8_t swizzle_mode = 0;
  std::uint16_t fill_mode = 0;
  std::uint16_t is_im2col = 0;
  PixelBox pixels;

  /// `axis` is less than MapLayout::max_rank.
  void replace(MapField field, std::size_t axis, std::uint64_t value);
  /// Fails if the hardware would not take it.
  Result<MapLayout> layout() const;
  /// Only of a map that has a layout.
  ptx::Type type() const;
};
static_assert(sizeof(EncodedMap) == sizeof(TensorMapBytes));

Result<TensorMapBytes> encode_tensor_map(const TensorMap& map, const Tensor& buffer,
                                         std::uint64_t address);

/// Where a swizzle puts a shared address: the 16-byte chunks within each `span` bytes change places
/// by the number of their 128-byte line. A span of 16 changes nothing.
constexpr std::uint32_t swizzled(std::uint32_t address, std::uint32_t span) {
  return address ^ (address >> 3 & (span - 16));
}

/// What fills a box outside its tensor, in every 16 bits, where the map asks for NaN.
inline constexpr std::uint16_t out_of_bounds_nan = 0x7ff7;

}  // namespace wattlab::jit::simt
