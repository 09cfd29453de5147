#include "core/backend/cuda/tensor_map.h"

#include <algorithm>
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
  if (context.driver.encode_tiled == nullptr || context.driver.encode_im2col == nullptr) {
    return fail("tensor maps need a driver for CUDA 12");
  }
  const MapLayout layout = TRY(map_layout(map, buffer));
  TRY(context.enter());
  EncodedMap encoded;
  const auto encode = [&](auto function, auto... box) {
    return context.check(
        function(&encoded, map_type(buffer.type()), layout.rank, reinterpret_cast<void*>(address),
                 layout.sizes.data(), layout.strides.data(), box..., layout.element_strides.data(),
                 MapInterleave::none, static_cast<MapSwizzle>(std::bit_width(layout.swizzle / 32U)),
                 MapPromotion::to_128_bytes, map.fills_with_nan ? MapFill::nan : MapFill::zeros),
        "make a tensor map");
  };
  if (layout.im2col) {
    std::array<int, 3> lower{};
    std::array<int, 3> upper{};
    std::ranges::copy(layout.im2col->lower, lower.begin());
    std::ranges::copy(layout.im2col->upper, upper.begin());
    TRY(encode(context.driver.encode_im2col, lower.data(), upper.data(), layout.box[0],
               layout.box[1]));
  } else {
    TRY(encode(context.driver.encode_tiled, layout.box.data()));
  }
  return encoded.bytes;
}

}  // namespace wattlab::cuda
