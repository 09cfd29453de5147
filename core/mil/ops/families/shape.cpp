#include <fmt/ranges.h>

#include <algorithm>

#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

Produced reshape_op(const Op& op) {
  const Array x = op.array("x");
  Shape shape = op.integers("shape");
  const std::string written = fmt::format("[{}]", fmt::join(shape, ", "));
  const int rank = static_cast<int>(shape.size());
  for (int i = 0; i < rank; ++i) {
    if (shape[i] != 0) continue;
    if (rank != x.rank() && op.opset() < 17) {
      refuse("before ios17, a 0 in shape needs it to have x's rank of {}", x.rank());
    }
    shape[i] = rank - i <= x.rank() ? x.dim(i - rank) : 1;
  }
  if (std::ranges::count(shape, -1) > 1) refuse("shape {} has more than one -1", written);
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const std::int64_t rest = volume(shape);
    if (rest == 0 || x.size() % rest != 0) {
      refuse("the {} elements of {} do not fill {}", x.size(), format_shape(x.shape()), written);
    }
    *open = x.size() / rest;
  }
  return reshape(x, shape);
}

Produced reshape_like(const Op& op) {
  const Arrays references = op.arrays("ref_tensors");
  const int count = static_cast<int>(references.size());
  const Shape begins = op.integers("begins", count);
  const Shape ends = op.integers("ends", count);
  const Shape to_end = op.integers("end_masks", count);
  Shape shape;
  for (int i = 0; i < count; ++i) {
    const int rank = references[i].rank();
    const auto place = [&](std::int64_t at) {
      return at < 0 ? std::max<std::int64_t>(at + rank, 0) : at;
    };
    shape = joined(shape, part(references[i].shape(), place(begins[i]),
                               to_end[i] != 0 ? rank : place(ends[i])));
  }
  return reshape(op.array("x"), shape);
}

Produced expand_dims(const Op& op) {
  const Array x = op.array("x");
  Axes axes = op.axes("axes", x.rank() + static_cast<int>(op.array("axes").size()));
  std::ranges::sort(axes);
  Shape shape = x.shape();
  for (const int axis : axes) shape = inserted(shape, axis, 1);
  return reshape(x, shape);
}

Produced squeeze(const Op& op) {
  const Array x = op.array("x");
  const Axes axes = op.axes("axes", x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) != 1 || std::ranges::count(axes, axis) == 0) shape.push_back(x.dim(axis));
  }
  return reshape(x, shape);
}

Produced flatten2d(const Op& op) {
  const Array x = op.array("x");
  const int axis = op.integer("axis", 1) == x.rank() ? x.rank() : op.axis("axis", x.rank(), 1);
  return reshape(x, {volume(part(x.shape(), 0, axis)), volume(part(x.shape(), axis))});
}

Produced transpose_op(const Op& op) {
  const Array x = op.array("x");
  op.integers("perm", x.rank());
  return transpose(x, op.axes("perm", x.rank()));
}

Produced reverse(const Op& op) {
  const Array x = op.array("x");
  const Axes axes = op.axes("axes", x.rank());
  return op.graph().compute(x.type(), x.shape(), [&](Index i) {
    for (const int axis : axes) i[axis] = x.dim(axis) - 1 - i[axis];
    return x(i);
  });
}

Produced reverse_sequence(const Op& op) {
  const Array x = op.array("x");
  const Array lengths = op.indices("lengths");
  const int sequence = op.axis("seq_axis", x.rank(), 0);
  const int batch = op.axis("batch_axis", x.rank(), 0);
  expect_shape("lengths", lengths, {x.dim(batch)});
  return op.graph().compute(x.type(), x.shape(), [&](const Index& i) {
    const Scalar length = lengths({i[batch]});
    const Scalar& step = i[sequence];
    return x(replaced(i, sequence, select(step < length, length - 1 - step, step)));
  });
}

Produced tile(const Op& op) {
  const Array x = op.array("x");
  const Shape repeats = op.integers("reps", x.rank(), {}, 0);
  Shape pairs;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    pairs = joined(pairs, {repeats[axis], x.dim(axis)});
    shape.push_back(volume({repeats[axis], x.dim(axis)}));
  }
  if (shape == x.shape()) return x;
  const auto element = [&](const Index& i) {
    Index from;
    for (int axis = 0; axis < x.rank(); ++axis) from.push_back(i[2 * axis + 1]);
    return x(from);
  };
  return reshape(op.graph().compute(x.type(), pairs, element), shape);
}

Produced sliding_windows(const Op& op) {
  const Array x = op.array("x");
  const int axis = op.axis("axis", x.rank());
  const std::int64_t size = op.positive("size");
  const std::int64_t stride = op.positive("stride", 1);
  if (size > x.dim(axis)) refuse("size {} is more than the {} along the axis", size, x.dim(axis));
  const Shape shape = replaced(x.shape(), axis, (x.dim(axis) - size) / stride + 1);
  return op.graph().compute(x.type(), inserted(shape, axis + 1, size), [&](const Index& i) {
    return x(replaced(without(i, axis + 1), axis, i[axis] * stride + i[axis + 1]));
  });
}

Array image(const Op& op) {
  const Array x = op.array("x");
  expect_rank("x", x, 4, 4);
  return x;
}

std::int64_t share(std::string_view what, std::int64_t total, std::int64_t parts) {
  if (total % parts != 0) refuse("the {} of {} is not a multiple of {}", what, total, parts);
  return total / parts;
}

/// The channels are (row, column, channel) if `channel_last`, and else (channel, row, column).
Array to_space(const Array& x, std::int64_t block, bool channel_last) {
  const std::int64_t channels = share("depth", x.dim(1), volume({block, block}));
  const Shape depth = channel_last ? Shape{block, block, channels} : Shape{channels, block, block};
  const Array split = reshape(x, joined(inserted(depth, 0, x.dim(0)), part(x.shape(), 2)));
  return reshape(transpose(split, channel_last ? Axes{0, 3, 4, 1, 5, 2} : Axes{0, 1, 4, 2, 5, 3}),
                 {x.dim(0), channels, x.dim(2) * block, x.dim(3) * block});
}

Array in_blocks(const Array& x, std::int64_t rows, std::int64_t columns) {
  return reshape(x, {x.dim(0), x.dim(1), share("height", x.dim(2), rows), rows,
                     share("width", x.dim(3), columns), columns});
}

Array to_depth(const Array& x, std::int64_t block, bool channel_last) {
  const Array split = in_blocks(x, block, block);
  return reshape(transpose(split, channel_last ? Axes{0, 3, 5, 1, 2, 4} : Axes{0, 1, 3, 5, 2, 4}),
                 {x.dim(0), x.dim(1) * block * block, split.dim(2), split.dim(4)});
}

Produced space_to_batch(const Op& op) {
  const Shape block = op.integers("block_shape", 2, {}, 1);
  const Array x = pad(image(op), op.integers("paddings", 4, {}, 0), 0);
  const Array split = in_blocks(x, block[0], block[1]);
  return reshape(transpose(split, {3, 5, 0, 1, 2, 4}),
                 {x.dim(0) * volume(block), x.dim(1), split.dim(2), split.dim(4)});
}

Array cropped(const Array& x, const Shape& margins) {
  const int row = x.rank() - 2;
  const Array shorter = narrow(x, row, margins[0], x.dim(-2) - margins[0] - margins[1]);
  return narrow(shorter, row + 1, margins[2], x.dim(-1) - margins[2] - margins[3]);
}

Produced batch_to_space(const Op& op) {
  const Array x = image(op);
  const Shape block = op.integers("block_shape", 2, {}, 1);
  const std::int64_t batch = share("batch", x.dim(0), volume(block));
  const Array split = reshape(x, joined(block, replaced(x.shape(), 0, batch)));
  return cropped(reshape(transpose(split, {2, 3, 4, 0, 5, 1}),
                         {batch, x.dim(1), x.dim(2) * block[0], x.dim(3) * block[1]}),
                 op.integers("crops", 4, {}, 0));
}

Produced crop(const Op& op) {
  const Array x = op.array("x");
  expect_rank("x", x, 3);
  return cropped(x,
                 joined(op.integers("crop_height", 2, {}, 0), op.integers("crop_width", 2, {}, 0)));
}

constexpr OpRow rows[] = {
    {"batch_to_space", "x block_shape crops", batch_to_space},
    {"crop", "x crop_height crop_width", crop},
    {"depth_to_space", "x block_size",
     [](const Op& op) -> Produced { return to_space(image(op), op.positive("block_size"), true); }},
    {"expand_dims", "x axes", expand_dims},
    {"flatten2d", "x axis?", flatten2d},
    {"identity", "x", [](const Op& op) -> Produced { return op.array("x"); }},
    {"pixel_shuffle", "x upscale_factor",
     [](const Op& op) -> Produced {
       return to_space(image(op), op.positive("upscale_factor"), false);
     }},
    {"pixel_unshuffle", "x downscale_factor",
     [](const Op& op) -> Produced {
       return to_depth(image(op), op.positive("downscale_factor"), false);
     }},
    {"reshape", "x shape", reshape_op, "From ios17, a 0 matches dimensions from the right."},
    {"reshape_like", "x ref_tensors begins ends end_masks", reshape_like},
    {"reverse", "x axes?", reverse},
    {"reverse_sequence", "x lengths seq_axis? batch_axis?", reverse_sequence},
    {"shape", "x",
     [](const Op& op) -> Produced { return integer_array(op.graph(), op.array("x").shape()); }},
    {"sliding_windows", "x axis size stride?", sliding_windows},
    {"space_to_batch", "x block_shape paddings", space_to_batch},
    {"space_to_depth", "x block_size",
     [](const Op& op) -> Produced { return to_depth(image(op), op.positive("block_size"), true); }},
    {"squeeze", "x axes?", squeeze},
    {"tile", "x reps", tile},
    {"transpose", "x perm", transpose_op},
};

}  // namespace

OpRows shape_ops() { return rows; }

}  // namespace wattlab::mil
