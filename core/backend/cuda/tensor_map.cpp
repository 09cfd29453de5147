#include "core/backend/cuda/tensor_map.h"

#include <bit>

#include "core/kernel/tensor_map.h"

namespace wattlab::cuda {
namespace {

MapType map_type(ElementType type) {
  switch (type) {
    case ElementType::i16:
    case ElementType::u16:
      return MapType::u16;
    case ElementType::u32:
      return MapType::u32;
    case ElementType::i32:
      return MapType::i32;
    case ElementType::u64:
      return MapType::u64;
    case ElementType::i64:
      return MapType::i64;
    case ElementType::f16:
      return MapType::f16;
    case ElementType::bf16:
      return MapType::bf16;
    case ElementType::f32:
      return MapType::f32;
    case ElementType::f64:
      return MapType::f64;
    default:
      return MapType::u8;
  }
}

}  // namespace

Result<TensorMapBytes> encode_tensor_map(Context& context, const TensorMap& map,
                                         const Tensor& buffer, Address address) {
  const Gpu& gpu = context.gpu;
  if (gpu.architecture < 90) {
    return fail("tensor maps need sm_90 or newer, but {} ({}) is sm_{}", gpu.id, gpu.name,
                gpu.architecture);
  }
  if (context.driver.encode_tiled == nullptr) return fail("tensor maps need a driver for CUDA 12");
  const TiledLayout layout = TRY(tiled_layout(map, buffer));
  TRY(context.enter());
  EncodedMap encoded;
  TRY(context.check(
      context.driver.encode_tiled(
          &encoded, map_type(buffer.type()), layout.rank, reinterpret_cast<void*>(address),
          layout.sizes.data(), layout.strides.data(), layout.box.data(),
          layout.element_strides.data(), MapInterleave::none,
          static_cast<MapSwizzle>(std::bit_width(layout.swizzle / 32U)), MapPromotion::to_128_bytes,
          map.fills_with_nan ? MapFill::nan : MapFill::zeros),
      "make a tensor map"));
  return encoded.bytes;
}

}  // namespace wattlab::cuda
