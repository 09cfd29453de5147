#include "core/jit/ptx/runtime/tensor_map.h"

#include <algorithm>
#include <bit>

namespace wattlab::jit::simt {
namespace {

using ptx::Type;

/// By the value of `.elemtype`. The forms with .ftz follow their types.
constexpr std::array element_types{Type::u8,   Type::u16,  Type::u32, Type::s32, Type::u64,
                                   Type::s64,  Type::f16,  Type::f32, Type::f32, Type::f64,
                                   Type::bf16, Type::tf32, Type::tf32};

Type type_for(ElementType type) {
  switch (type) {
    case ElementType::i32:
      return Type::s32;
    case ElementType::i64:
      return Type::s64;
    case ElementType::i16:
      return Type::u16;
    default:
      return size_of(type) == 1 ? Type::u8 : *ptx::parse_type(to_string(type));
  }
}

}  // namespace

void EncodedMap::replace(MapField field, std::size_t axis, std::uint64_t value) {
  const auto word = static_cast<std::uint32_t>(value);
  const auto choice = static_cast<std::uint8_t>(std::min(word, 255U));
  switch (field) {
    case MapField::global_address:
      global_address = value;
      break;
    case MapField::rank:
      rank = choice;
      break;
    case MapField::box_dim:
      box_dim[axis] = word;
      break;
    case MapField::global_dim:
      global_dim[axis] = word;
      break;
    case MapField::global_stride:
      global_stride[axis] = value;
      break;
    case MapField::element_stride:
      element_stride[axis] = word;
      break;
    case MapField::elemtype:
      elemtype = choice;
      break;
    case MapField::interleave_layout:
      interleave_layout = choice;
      break;
    case MapField::swizzle_mode:
      swizzle_mode = choice;
      break;
    case MapField::fill_mode:
      fill_mode = choice;
  }
}

Type EncodedMap::type() const { return element_types[elemtype]; }

Result<MapLayout> EncodedMap::layout() const {
  if (global_address == 0 || rank >= MapLayout::max_rank || elemtype >= element_types.size() ||
      swizzle_mode > 3 || fill_mode > 1) {
    return fail("it holds no map; an experiment makes one with tensor_map = {{ … }}");
  }
  if (interleave_layout != 0) return fail("cpu has no interleaved layouts");
  if (global_address % 16 != 0) return fail("the tensor's address must be a multiple of 16");
  MapLayout layout{.rank = static_cast<int>(rank) + 1,
                   .element_bytes = static_cast<std::uint32_t>(ptx::size_of(type())),
                   .strides = global_stride,
                   .box = box_dim,
                   .element_strides = element_stride,
                   .swizzle = swizzle_mode == 0 ? 0 : 16 << swizzle_mode};
  std::ranges::copy(global_dim, layout.sizes.begin());
  if (is_im2col != 0) layout.im2col = pixels;
  TRY(check_map_layout(layout));
  return layout;
}

Result<TensorMapBytes> encode_tensor_map(const TensorMap& map, const Tensor& buffer,
                                         std::uint64_t address) {
  const MapLayout layout = TRY(map_layout(map, buffer));
  const auto type = std::ranges::find(element_types, type_for(buffer.type()));
  EncodedMap encoded{.global_address = address,
                     .global_stride = layout.strides,
                     .box_dim = layout.box,
                     .element_stride = layout.element_strides,
                     .rank = static_cast<std::uint8_t>(layout.rank - 1),
                     .elemtype = static_cast<std::uint8_t>(type - element_types.begin()),
                     .swizzle_mode = static_cast<std::uint8_t>(std::bit_width(map.swizzle / 32U)),
                     .fill_mode = map.fills_with_nan,
                     .is_im2col = layout.im2col.has_value(),
                     .pixels = layout.im2col.value_or(PixelBox{})};
  std::ranges::copy(layout.sizes, encoded.global_dim.begin());
  return std::bit_cast<TensorMapBytes>(encoded);
}

}  // namespace wattlab::jit::simt
