#include "core/kernel/tensor_map.h"

#include <algorithm>

#include "core/base/text.h"

namespace wattlab {
namespace {

constexpr std::uint32_t max_box_size = 256;
constexpr std::uint32_t max_pixels = 1024;
constexpr std::uint32_t max_element_stride = 8;
constexpr std::uint64_t row_alignment = 16;

Status check_rank(std::int64_t rank) {
  if (rank >= 1 && rank <= MapLayout::max_rank) return {};
  return fail("a tensor map has 1 to {} dimensions, not {}", MapLayout::max_rank, rank);
}

Status check_box(const MapLayout& layout) {
  const auto is_within = [](std::uint32_t size, std::uint32_t most) {
    return size >= 1 && size <= most;
  };
  if (layout.im2col) {
    if (is_within(layout.box[0], max_box_size) && is_within(layout.box[1], max_pixels)) return {};
    return fail("an im2col box has 1 to {} pixels, of 1 to {} channels", max_pixels, max_box_size);
  }
  for (int axis = 0; axis < layout.rank; ++axis) {
    if (!is_within(layout.box[axis], max_box_size)) {
      return fail("each size of the box must be from 1 to {}", max_box_size);
    }
  }
  return {};
}

Result<PixelBox> pixel_box(const TensorMap& map, const Shape& shape) {
  if (shape.size() < 3) return fail("im2col needs a buffer of shape NWC, NHWC or NDHWC");
  const std::size_t axes = shape.size() - 2;
  if (map.lower_corner.size() != axes || map.upper_corner.size() != axes) {
    return fail("lower_corner and upper_corner each need {} for an image of {}",
                counted(axes, "offset"), format_shape(shape));
  }
  if (map.box.size() != 2) return fail("the box of an im2col map is [PIXELS, CHANNELS]");
  // The offsets of a corner share 16 bits.
  const std::int64_t limit = std::int64_t{1} << (16 / axes - 1);
  PixelBox box;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const std::int64_t lower = map.lower_corner[axes - 1 - axis];
    const std::int64_t upper = map.upper_corner[axes - 1 - axis];
    if (std::min(lower, upper) < -limit || std::max(lower, upper) >= limit) {
      return fail("the offsets of these corners must be from {} to {}", -limit, limit - 1);
    }
    if (lower >= shape[axes - axis] + upper) return fail("the corners have no pixel between them");
    box.lower[axis] = static_cast<std::int16_t>(lower);
    box.upper[axis] = static_cast<std::int16_t>(upper);
  }
  return box;
}

}  // namespace

Status check_map_layout(const MapLayout& layout) {
  TRY(check_rank(layout.rank));
  TRY(check_box(layout));
  for (int axis = 0; axis < layout.rank; ++axis) {
    if (layout.sizes[axis] == 0 || layout.sizes[axis] > std::uint64_t{1} << 32) {
      return fail("each size of the tensor must be from 1 to 2^32");
    }
    if (layout.element_strides[axis] == 0 || layout.element_strides[axis] > max_element_stride) {
      return fail("each element stride must be from 1 to {}", max_element_stride);
    }
    if (axis > 0 && layout.strides[axis - 1] % row_alignment != 0) {
      return fail("the tensor's rows are {} apart, which must be a multiple of {}",
                  counted(layout.strides[axis - 1], "byte"), row_alignment);
    }
  }
  const std::uint32_t row = layout.box[0] * layout.element_bytes;
  if (row % row_alignment != 0) {
    return fail("a row of the box has {}, which must be a multiple of {}", counted(row, "byte"),
                row_alignment);
  }
  if (const int span = layout.swizzle; span != 0 && span != 32 && span != 64 && span != 128) {
    return fail("the swizzle is 0, 32, 64 or 128 bytes, not {}", span);
  }
  if (layout.swizzle != 0 && std::cmp_greater(row, layout.swizzle)) {
    return fail("a row of the box has {} bytes, which is more than its swizzle of {}", row,
                layout.swizzle);
  }
  return {};
}

Result<MapLayout> map_layout(const TensorMap& map, const Tensor& buffer) {
  const Shape& shape = buffer.shape();
  TRY(check_rank(std::ssize(shape)));
  std::optional<PixelBox> im2col;
  if (!map.lower_corner.empty() || !map.upper_corner.empty()) {
    im2col = TRY(pixel_box(map, shape));
  } else if (map.box.size() != shape.size()) {
    return fail("the box needs a size for each dimension of {}", format_shape(shape));
  }
  if (!map.element_strides.empty() && map.element_strides.size() != shape.size()) {
    return fail("element_strides needs a stride for each dimension of {}", format_shape(shape));
  }
  if (!map.element_strides.empty() && map.element_strides.back() != 1) {
    return fail("the last of element_strides must be 1, since a copy takes whole rows");
  }
  if (map.fills_with_nan && (!is_float(buffer.type()) || size_of(buffer.type()) == 1)) {
    return fail("only f16, bf16, f32 and f64 can be filled with NaN, not {}",
                to_string(buffer.type()));
  }
  MapLayout layout{.rank = static_cast<int>(shape.size()),
                   .element_bytes = static_cast<std::uint32_t>(size_of(buffer.type())),
                   .swizzle = map.swizzle,
                   .im2col = im2col};
  const auto narrowed = [](std::int64_t size) {
    return static_cast<std::uint32_t>(std::clamp<std::int64_t>(size, 0, UINT32_MAX));
  };
  std::transform(map.box.rbegin(), map.box.rend(), layout.box.begin(), narrowed);
  std::uint64_t stride = layout.element_bytes;
  for (int axis = 0; axis < layout.rank; ++axis) {
    const std::size_t given = shape.size() - 1 - axis;
    layout.sizes[axis] = shape[given];
    layout.strides[axis] = stride *= layout.sizes[axis];
    layout.element_strides[axis] =
        map.element_strides.empty() ? 1 : narrowed(map.element_strides[given]);
  }
  TRY(check_map_layout(layout));
  return layout;
}

}  // namespace wattlab
