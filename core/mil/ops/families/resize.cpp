#include <cmath>
#include <numeric>

#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

std::string_view sampling_mode(const Op& op) {
  return op.choice("sampling_mode", {"DEFAULT", "STRICT_ALIGN_CORNERS", "ALIGN_CORNERS",
                                     "OFFSET_CORNERS", "UNALIGN_CORNERS"});
}

/// Where sample `i` of `count` falls on the stretch from `first` to `last`.
Scalar sample_at(std::string_view mode, const Scalar& i, std::int64_t count, const Scalar& first,
                 const Scalar& last) {
  const Scalar span = to_real(last - first);
  if (mode == "OFFSET_CORNERS") return first + (i + 0.5) * max(span, 1) / count;
  Scalar offset = i * span / std::max<std::int64_t>(count - 1, 1);
  if (mode == "ALIGN_CORNERS" && count == 1) offset = span / 2;
  if (mode == "DEFAULT") offset = i * (span + 1) / count;
  if (mode == "UNALIGN_CORNERS") offset = (i + 0.5) * (span + 1) / count - 0.5;
  return clamp(first + offset, min(first, last), max(first, last));
}

/// Between the two whole places around `at`.
Scalar interpolate(const Scalar& at, const std::function<Scalar(const Scalar&)>& value) {
  const Scalar below = floor(at);
  const Scalar place = to_integer(below);
  const Scalar low = value(place);
  return low + (at - below) * (value(place + 1) - low);
}

/// Resizes the last axes to `sizes`, one axis at a time.
Array resize_linear(Array x, const Shape& sizes, std::string_view mode) {
  int axis = x.rank() - static_cast<int>(sizes.size());
  for (const std::int64_t size : sizes) {
    if (size != x.dim(axis) || mode == "OFFSET_CORNERS") {
      const Array places = x.graph().compute(ElementType::f32, {size}, [&](const Index& i) {
        return sample_at(mode, i[0], size, 0, x.dim(axis) - 1);
      });
      x = x.graph().compute(x.type(), replaced(x.shape(), axis, size), [&](const Index& i) {
        return interpolate(places({i[axis]}),
                           [&](const Scalar& place) { return x(replaced(i, axis, place)); });
      });
    }
    ++axis;
  }
  return x;
}

/// Each result takes the element under its centre if `centred`, and else under its corner.
Array resize_nearest(const Array& x, const Shape& sizes, bool centred) {
  const int first = x.rank() - static_cast<int>(sizes.size());
  return x.graph().compute(x.type(), joined(part(x.shape(), 0, first), sizes), [&](Index i) {
    for (int axis = first; axis < x.rank(); ++axis) {
      const std::int64_t size = sizes[axis - first];
      const std::int64_t common = std::max<std::int64_t>(std::gcd(size, x.dim(axis)), 1);
      const std::int64_t from = x.dim(axis) / common;
      const std::int64_t to = size / common;
      i[axis] = centred && from != 1 ? (i[axis] * 2 + 1) * from / (2 * to) : i[axis] * from / to;
    }
    return x(i);
  });
}

Array image(const Op& op, int most_rank = max_rank) {
  const Array x = op.floats("x");
  expect_rank("x", x, most_rank == 4 ? 4 : 3, most_rank);
  return x;
}

Shape scaled_sizes(const Op& op, const Array& x) {
  Shape sizes;
  int axis = x.rank() - 2;
  for (const std::string_view name : {"scale_factor_height", "scale_factor_width"}) {
    const double exact = op.number(name, 1) * static_cast<double>(x.dim(axis));
    if (!(exact >= 0.999 && exact < 0x1p31)) refuse("{} gives a size of {}", name, exact);
    // A factor such as 0.7 is stored a little low, and then the declared size is the one meant.
    const auto stated = op.declared_dim(axis++);
    const bool close = stated && std::abs(exact - static_cast<double>(*stated)) < exact * 1e-3;
    sizes.push_back(close ? *stated : static_cast<std::int64_t>(exact * (1 + 1e-7)));
  }
  return sizes;
}

Shape target_sizes(const Op& op) {
  return {op.positive("target_size_height", 1), op.positive("target_size_width", 1)};
}

Produced upsample_bilinear(const Op& op) {
  const Array x = image(op);
  const bool corners = op.flag("align_corners", true);
  const bool centres = op.flag("half_pixel_centers", !corners);
  if (corners && centres) refuse("align_corners and half_pixel_centers cannot both be true");
  return resize_linear(x, scaled_sizes(op, x),
                       corners   ? "STRICT_ALIGN_CORNERS"
                       : centres ? "UNALIGN_CORNERS"
                                 : "DEFAULT");
}

Produced upsample_nearest(const Op& op) {
  const Array x = image(op);
  return resize_nearest(x, scaled_sizes(op, x), false);
}

Produced resize(const Op& op) {
  const Array x = op.floats("x");
  const Shape shape = op.integers("shape");
  const std::int64_t count = op.positive("resized_dims");
  if (count > std::ssize(shape) || count > x.rank()) {
    refuse("resized_dims is {}, more than shape or x has", count);
  }
  Shape sizes = part(shape, shape.size() - count);
  for (int i = 0; i < count; ++i) {
    if (sizes[i] == 0) sizes[i] = x.dim(i - static_cast<int>(count));
  }
  const bool linear = op.choice("interpolation_mode", {"LINEAR", "NEAREST_NEIGHBOR"}) == "LINEAR";
  return linear ? resize_linear(x, sizes, sampling_mode(op)) : resize_nearest(x, sizes, true);
}

/// `plane` is the batch and the channel.
Scalar bilinear(const Array& x, const Index& plane, const Scalar& row, const Scalar& column,
                const std::optional<Scalar>& outside) {
  return interpolate(row, [&](const Scalar& r) {
    return interpolate(column, [&](const Scalar& c) {
      const Scalar value = x(joined(plane, {r, c}));
      return outside ? select(is_inside(r, x.dim(2)) & is_inside(c, x.dim(3)), value, *outside)
                     : value;
    });
  });
}

/// Folds `at` back into the stretch from `low` to `high`, as between two mirrors.
Scalar mirrored(const Scalar& at, double low, double high) {
  if (high <= low) return low;
  return high - abs((at - low) % (2 * (high - low)) - (high - low));
}

/// Samples at the coordinates that `point` gives, in the order (x, y), for each index of a result.
Array sample(const Op& op, const Array& x, std::int64_t height, std::int64_t width,
             const std::function<Index(const Index&)>& point) {
  const bool nearest = op.choice("sampling_mode", {"bilinear", "nearest"}) == "nearest";
  const auto padding = op.choice("padding_mode", {"constant", "border", "reflection", "symmetric"});
  const auto units = op.choice("coordinates_mode", {"unnormalized", "normalized_minus_one_to_one",
                                                    "normalized_zero_to_one"});
  const bool corners = op.flag("align_corners");
  const auto in_pixels = [&](Scalar at, std::int64_t extent) {
    const auto last = static_cast<double>(extent - 1);
    if (units == "normalized_minus_one_to_one") at = (at + 1) / 2;
    if (units != "unnormalized") at = corners ? at * last : at * extent - 0.5;
    if (padding == "reflection") at = mirrored(at, 0, last);
    if (padding == "symmetric") at = mirrored(at, -0.5, last + 0.5);
    return nearest ? apply(Fn::round_even, {at}) : to_real(at);
  };
  std::optional<Scalar> outside;
  if (padding == "constant") outside = op.scalar("padding_value");
  return op.graph().compute(x.type(), {x.dim(0), x.dim(1), height, width}, [&](const Index& i) {
    const Index at = point(i);
    return bilinear(x, part(i, 0, 2), in_pixels(at[1], x.dim(2)), in_pixels(at[0], x.dim(3)),
                    outside);
  });
}

Produced resample(const Op& op) {
  const Array x = image(op, 4);
  const Array points = op.numeric("coordinates");
  expect_rank("coordinates", points, 4, 4);
  expect_shape("coordinates", points, {x.dim(0), points.dim(1), points.dim(2), 2});
  return sample(op, x, points.dim(1), points.dim(2), [&](const Index& i) {
    return Index{to_real(points({i[0], i[2], i[3], 0})), to_real(points({i[0], i[2], i[3], 1}))};
  });
}

Produced affine(const Op& op) {
  const Array x = image(op, 4);
  const Array matrix = op.floats("transform_matrix");
  expect_shape("transform_matrix", matrix, {matrix.size() == 6 ? 1 : x.dim(0), 6});
  const std::int64_t height = op.positive("output_height");
  const std::int64_t width = op.positive("output_width");
  op.choice("coordinates_mode", {"normalized_minus_one_to_one"});
  if (!op.flag("align_corners")) refuse("align_corners must be true");
  return sample(op, x, height, width, [&](const Index& i) {
    const Scalar across = sample_at("ALIGN_CORNERS", i[3], width, -1, 1);
    const Scalar down = sample_at("ALIGN_CORNERS", i[2], height, -1, 1);
    const auto row = [&](int k) {
      return matrix({i[0], k}) * across + matrix({i[0], k + 1}) * down + matrix({i[0], k + 2});
    };
    return Index{row(0), row(3)};
  });
}

/// Before ios17 the boxes are `roi`, which may start each box with its image; without that, every
/// box is cut from every image.
Produced crop_resize(const Op& op) {
  const Array x = image(op, 4);
  const bool old = op.has("roi");
  const Array given = op.numeric(old ? "roi" : "boxes");
  expect_rank("the boxes", given, old ? 5 : 2, old ? 5 : 2);
  const std::int64_t count = given.dim(0);
  const int skipped = old && given.dim(2) == 5 ? 1 : 0;
  expect_shape("the boxes", given, old ? Shape{count, 1, 4 + skipped, 1, 1} : Shape{count, 4});
  const Array boxes = reshape(given, {count, 4 + skipped});
  if (op.has("box_indices")) expect_shape("box_indices", op.indices("box_indices"), {count});
  const auto layout =
      op.choice("box_coordinate_mode", {"CORNERS_HEIGHT_FIRST", "CORNERS_WIDTH_FIRST",
                                        "CENTER_SIZE_HEIGHT_FIRST", "CENTER_SIZE_WIDTH_FIRST"});
  const Shape shape{count, old && skipped == 0 ? x.dim(0) : 1, x.dim(1),
                    op.positive("target_height", 1), op.positive("target_width", 1)};

  const auto position = [&](const Index& i, int side) {
    const int field = skipped + (layout.ends_with("HEIGHT_FIRST") ? side : 1 - side);
    const Scalar scale = op.scalar("spatial_scale", 1.0) *
                         (op.flag("normalized_coordinates") ? x.dim(2 + side) - 1 : 1);
    const Scalar a = boxes({i[0], field}) * scale;
    const Scalar b = boxes({i[0], field + 2}) * scale;
    const bool corners = layout.starts_with("CORNERS");
    return sample_at(sampling_mode(op), i[3 + side], shape[3 + side], corners ? a : a - b / 2,
                     corners ? b : a + b / 2);
  };
  const Array patches = op.graph().compute(x.type(), shape, [&](const Index& i) {
    const Scalar source = op.has("box_indices") ? op.indices("box_indices")({i[0]})
                          : skipped == 1        ? boxes({i[0], 0})
                                                : i[old ? 1 : 0];
    const Scalar row = position(i, 0);
    const Scalar column = position(i, 1);
    const Scalar inside =
        (row >= 0) & (row <= x.dim(2) - 1) & (column >= 0) & (column <= x.dim(3) - 1);
    return select(inside, bilinear(x, {source, i[2]}, row, column, {}), op.scalar("pad_value", 0));
  });
  return old ? patches : reshape(patches, without(shape, 1));
}

constexpr OpRow rows[] = {
    {"affine",
     "x transform_matrix output_height output_width sampling_mode padding_mode padding_value "
     "coordinates_mode align_corners",
     affine},
    {"crop_resize",
     "x roi? boxes? box_indices? target_height? target_width? normalized_coordinates? "
     "spatial_scale? box_coordinate_mode? sampling_mode? pad_value?",
     crop_resize, "`roi` before ios17, then `boxes`."},
    {"resample",
     "x coordinates sampling_mode padding_mode padding_value coordinates_mode align_corners",
     resample},
    {"resize", "x shape resized_dims interpolation_mode? sampling_mode?", resize},
    {"resize_bilinear", "x target_size_height? target_size_width? sampling_mode?",
     [](const Op& op) -> Produced {
       return resize_linear(image(op), target_sizes(op), sampling_mode(op));
     }},
    {"resize_nearest_neighbor", "x target_size_height target_size_width",
     [](const Op& op) -> Produced { return resize_nearest(image(op), target_sizes(op), true); }},
    {"upsample_bilinear",
     "x scale_factor_height? scale_factor_width? align_corners? half_pixel_centers?",
     upsample_bilinear},
    {"upsample_nearest_neighbor", "x scale_factor_height? scale_factor_width?", upsample_nearest},
};

}  // namespace

OpRows resize_ops() { return rows; }

}  // namespace wattlab::mil
