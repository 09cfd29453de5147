#include <numeric>

#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

/// The part of one axis that a slice takes.
struct Cut {
  Scalar start;
  std::int64_t stride = 1;
  Scalar count;
  bool squeezed = false;
};

/// By Python's rules.
std::vector<Cut> cuts_by_index(const Op& op, const Array& x) {
  const int rank = x.rank();
  const Index begin = op.elements("begin", rank);
  const Index end = op.elements("end", rank);
  const Shape strides = op.integers("stride", rank, 1);
  const Shape open_begin = op.integers("begin_mask", rank, 0);
  const Shape open_end = op.integers("end_mask", rank, 0);
  const Shape squeezed = op.integers("squeeze_mask", rank, 0);
  std::vector<Cut> cuts;
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t extent = x.dim(axis);
    const std::int64_t stride = strides[axis];
    if (squeezed[axis] != 0) {
      const Scalar start = open_begin[axis] != 0 ? 0 : from_start(begin[axis], extent);
      if (start->fn == Fn::literal && is_inside(start, extent)->value.integer == 0) {
        refuse("begin is outside the {} elements of axis {}", extent, axis);
      }
      cuts.push_back({start, 1, 1, true});
      continue;
    }
    if (stride == 0) refuse("a stride is 0");
    const std::int64_t low = stride > 0 ? 0 : -1;
    const std::int64_t high = extent + low;
    const auto place = [&](const Scalar& at) { return clamp(from_start(at, extent), low, high); };
    const Scalar start = open_begin[axis] != 0 ? (stride > 0 ? low : high) : place(begin[axis]);
    const Scalar stop = open_end[axis] != 0 ? (stride > 0 ? high : low) : place(end[axis]);
    const Scalar distance = stride > 0 ? stop - start : start - stop;
    cuts.push_back({start, stride, max((distance + std::abs(stride) - 1) / std::abs(stride), 0)});
  }
  return cuts;
}

/// Where the bounds are computed as the model runs, a size that the program states is taken at
/// its word, and the run checks it.
Shape sizes_of(const Op& op, const std::vector<Cut>& cuts,
               const std::function<std::optional<std::int64_t>(int)>& stated) {
  Shape shape;
  Scalar agrees = true;
  for (const Cut& cut : cuts) {
    if (cut.squeezed) continue;
    const auto size = cut.count->fn == Fn::literal ? cut.count->value.integer
                                                   : stated(static_cast<int>(shape.size()));
    shape.push_back(size ? *size : op.settle(cut.count));
    if (size) agrees = agrees & equal(cut.count, *size);
  }
  if (agrees->fn != Fn::literal || agrees->value.integer == 0) {
    op.require(
        {}, [&](const Index&) { return agrees; },
        fmt::format("its bounds do not cut out {}", format_shape(shape)));
  }
  return shape;
}

Index position_in_whole(const std::vector<Cut>& cuts, const Index& i) {
  Index index;
  std::size_t next = 0;
  for (const Cut& cut : cuts) {
    index.push_back(cut.squeezed ? cut.start : i[next++] * cut.stride + cut.start);
  }
  return index;
}

Array slice(const Op& op, const Array& x, const std::vector<Cut>& cuts) {
  const Shape shape = sizes_of(op, cuts, [&](int axis) { return op.declared_dim(axis); });
  return op.graph().compute(x.type(), shape,
                            [&](const Index& i) { return x(position_in_whole(cuts, i)); });
}

Produced slice_by_index(const Op& op) {
  const Array x = op.array("x");
  return slice(op, x, cuts_by_index(op, x));
}

Produced slice_by_size(const Op& op) {
  const Array x = op.array("x");
  const Index begin = op.elements("begin", x.rank());
  const Index size = op.elements("size", x.rank());
  std::vector<Cut> cuts;
  Scalar inside = true;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Scalar start = from_start(begin[axis], x.dim(axis));
    const Scalar count = select(equal(size[axis], -1), x.dim(axis) - start, size[axis]);
    inside = inside & (start >= 0) & (start + count <= x.dim(axis));
    cuts.push_back({start, 1, count});
  }
  const std::string outside = fmt::format("the slice leaves {}", format_shape(x.shape()));
  if (inside->fn != Fn::literal) op.require({}, [&](const Index&) { return inside; }, outside);
  if (inside->fn == Fn::literal && inside->value.integer == 0) refuse("{}", outside);
  return slice(op, x, cuts);
}

Produced slice_update(const Op& op) {
  const Array x = op.array("x");
  const Array update = op.array("update");
  expect_same_type(x, update);
  const std::vector<Cut> cuts = cuts_by_index(op, x);
  const Shape shape = sizes_of(op, cuts, [&](int axis) {
    return axis < update.rank() ? update.dim(axis) : std::int64_t{1};
  });
  if (volume(shape) != 1 || update.size() != 1) expect_shape("update", update, shape);
  const Array piece = reshape(update, shape);
  return op.graph().update(x, shape, [&](const Index& i, const Array&) {
    return Write{position_in_whole(cuts, i), piece(i)};
  });
}

Array stacked(Arrays parts, int axis) {
  const Shape shape = parts[0].shape();
  for (Array& piece : parts) {
    expect_same_type(parts[0], piece);
    expect_shape("each of values", piece, shape);
    piece = reshape(piece, inserted(shape, axis, 1));
  }
  return concatenate(parts, axis);
}

Produced concat(const Op& op) {
  Arrays parts = op.arrays("values");
  for (Array& piece : parts) {
    if (piece.rank() == 0) piece = reshape(piece, {1});
  }
  const Array first = parts[0];
  const int axis = op.axis("axis", first.rank());
  if (op.flag("interleave")) {
    return reshape(stacked(parts, axis + 1),
                   replaced(first.shape(), axis, first.dim(axis) * std::ssize(parts)));
  }
  for (const Array& piece : parts) {
    expect_same_type(first, piece);
    if (piece.rank() != first.rank() ||
        without(piece.shape(), axis) != without(first.shape(), axis)) {
      refuse("{} and {} may differ only along axis {}", format_shape(first.shape()),
             format_shape(piece.shape()), axis);
    }
  }
  return concatenate(parts, axis);
}

Produced stack(const Op& op) {
  const Arrays parts = op.arrays("values");
  return stacked(parts, op.axis("axis", parts[0].rank() + 1));
}

Produced split_op(const Op& op) {
  const Array x = op.array("x");
  const int axis = op.axis("axis", x.rank());
  const int count = static_cast<int>(op.operation().outputs.size());
  if (!op.has("split_sizes") && !op.has("num_splits")) refuse("it needs num_splits or split_sizes");
  if (op.positive("num_splits", count) != count) {
    refuse("num_splits is {}, but {} outputs are declared", op.integer("num_splits"), count);
  }
  const Shape sizes = op.integers("split_sizes", count, x.dim(axis) / count, 0);
  if (std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0}) != x.dim(axis)) {
    refuse("the parts {} do not add up to the {} along axis {}", format_shape(sizes), x.dim(axis),
           axis);
  }
  Arrays parts;
  std::int64_t begin = 0;
  for (const std::int64_t size : sizes) {
    parts.push_back(narrow(x, axis, begin, size));
    begin += size;
  }
  return parts;
}

Produced pad_op(const Op& op) {
  const Array x = op.array("x");
  const std::int64_t count = op.array("pad").size();
  if (count % 2 != 0 || count > 2 * x.rank()) {
    refuse("pad has {} elements, but needs a pair for each of up to {} axes", count, x.rank());
  }
  const Shape margins = op.integers("pad", static_cast<int>(count), {}, 0);
  const auto mode = op.choice("mode", {"constant", "reflect", "replicate"});
  if (mode == "constant") return pad(x, margins, op.scalar("constant_val", 0));
  const int first = x.rank() - static_cast<int>(count / 2);
  return op.graph().compute(x.type(), padded_shape(x.shape(), margins), [&](Index i) {
    for (int axis = first; axis < x.rank(); ++axis) {
      const Shape pair = part(margins, 2 * (axis - first), 2 * (axis - first) + 2);
      const std::int64_t last = x.dim(axis) - 1;
      // Left as it is, the index is clamped, which replicates the edge.
      i[axis] = i[axis] - pair[0];
      if (mode != "reflect" || pair == Shape{0, 0}) continue;
      if (std::max(pair[0], pair[1]) > last) {
        refuse("cannot reflect {} elements of axis {}, which has {}", std::max(pair[0], pair[1]),
               axis, last + 1);
      }
      i[axis] = last - abs(last - abs(i[axis]));
    }
    return x(i);
  });
}

Produced band_part(const Op& op) {
  const Array x = op.array("x");
  expect_rank("x", x, 2);
  const Scalar lower = op.scalar("lower", -1);
  const Scalar upper = op.scalar("upper", -1);
  return op.graph().compute(x.type(), x.shape(), [&](const Index& i) {
    const Scalar above = i[x.rank() - 1] - i[x.rank() - 2];
    return select(((lower < 0) | (-above <= lower)) & ((upper < 0) | (above <= upper)), x(i), 0);
  });
}

constexpr OpRow rows[] = {
    {"band_part", "x lower? upper?", band_part},
    {"concat", "values axis interleave?", concat},
    {"pad", "x pad mode? constant_val?", pad_op},
    {"slice_by_index", "x begin end stride? begin_mask? end_mask? squeeze_mask?", slice_by_index},
    {"slice_by_size", "x begin size", slice_by_size},
    {"slice_update", "x update begin end stride? begin_mask? end_mask? squeeze_mask?",
     slice_update},
    {"split", "x axis num_splits? split_sizes?", split_op},
    {"stack", "values axis", stack},
};

}  // namespace

OpRows slice_ops() { return rows; }

}  // namespace wattlab::mil
