#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

/// `extents` has one size, or one for each place along the last axis of the indices.
void validate(const Op& op, const Array& indices, const Shape& extents) {
  if (!op.flag("validate_indices")) return;
  const Array limits = integer_array(op.graph(), extents);
  op.require(
      indices.shape(),
      [&](const Index& i) {
        return (indices(i) >= 0) & (indices(i) < limits({i.empty() ? 0 : i.back()}));
      },
      fmt::format("an index is outside {}", format_shape(extents)));
}

int batch_dims(const Op& op, const Array& x, const Array& indices, int most) {
  const std::int64_t count = op.integer("batch_dims", 0);
  if (count < 0 || count > most) refuse("batch_dims must be from 0 to {}, not {}", most, count);
  if (part(x.shape(), 0, count) != part(indices.shape(), 0, count)) {
    refuse("x is {} and indices is {}, but their first {} dimensions must agree",
           format_shape(x.shape()), format_shape(indices.shape()), count);
  }
  return static_cast<int>(count);
}

void expect_along_axis(const Array& x, const Array& indices, int axis) {
  expect_rank("indices", indices, x.rank(), x.rank());
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis && indices.dim(other) > x.dim(other)) {
      refuse("indices is {}, which may exceed {} only along axis {}", format_shape(indices.shape()),
             format_shape(x.shape()), axis);
    }
  }
}

/// The sizes of the axes of x, from `first` on, that the last axis of the indices addresses.
Shape addressed(const Array& x, const Array& indices, int first) {
  if (indices.dim(-1) > x.rank() - first) {
    refuse("indices has {} coordinates, too many for {}", indices.dim(-1), format_shape(x.shape()));
  }
  return part(x.shape(), first, first + indices.dim(-1));
}

Index coordinates_at(const Array& indices, const Index& row, const Shape& extents) {
  Index index;
  for (int k = 0; k < std::ssize(extents); ++k) {
    index.push_back(from_start(indices(joined(row, {k})), extents[k]));
  }
  return index;
}

Produced gather(const Op& op) {
  const Array x = op.array("x");
  const Array indices = op.indices("indices");
  const int axis = op.axis("axis", x.rank(), 0);
  const int batch = batch_dims(op, x, indices, std::min(axis, indices.rank()));
  validate(op, indices, {x.dim(axis)});
  const int after = axis + indices.rank() - batch;
  const Shape shape = joined(joined(part(x.shape(), 0, axis), part(indices.shape(), batch)),
                             part(x.shape(), axis + 1));
  return op.graph().compute(x.type(), shape, [&](const Index& i) {
    const Scalar place = indices(joined(part(i, 0, batch), part(i, axis, after)));
    return x(joined(joined(part(i, 0, axis), {from_start(place, x.dim(axis))}), part(i, after)));
  });
}

Produced gather_along_axis(const Op& op) {
  const Array x = op.array("x");
  const Array indices = op.indices("indices");
  const int axis = op.axis("axis", x.rank(), 0);
  expect_along_axis(x, indices, axis);
  validate(op, indices, {x.dim(axis)});
  return op.graph().compute(x.type(), indices.shape(), [&](const Index& i) {
    return x(replaced(i, axis, from_start(indices(i), x.dim(axis))));
  });
}

Produced gather_nd(const Op& op) {
  const Array x = op.array("x");
  const Array indices = op.indices("indices");
  expect_rank("indices", indices, 1);
  const int outer = indices.rank() - 1;
  const int batch = batch_dims(op, x, indices, std::min(outer, x.rank()));
  const Shape extents = addressed(x, indices, batch);
  validate(op, indices, extents);
  const Shape shape =
      joined(part(indices.shape(), 0, outer), part(x.shape(), batch + extents.size()));
  return op.graph().compute(x.type(), shape, [&](const Index& i) {
    const Index place = coordinates_at(indices, part(i, 0, outer), extents);
    return x(joined(joined(part(i, 0, batch), place), part(i, outer)));
  });
}

Scalar merged(std::string_view mode, const Scalar& old, const Scalar& update) {
  if (mode == "add") return old + update;
  if (mode == "sub") return old - update;
  if (mode == "mul") return old * update;
  if (mode == "div") return old / update;
  if (mode == "max") return max(old, update);
  return mode == "min" ? min(old, update) : update;
}

/// Merges each element of `updates` into the place that `target` gives, if that is in `data`.
Array scatter_to(const Op& op, const Array& data, const Shape& updates_shape,
                 const std::function<Index(const Index&)>& target) {
  const Array updates = op.array("updates");
  expect_same_type(data, updates);
  expect_shape("updates", updates, updates_shape);
  const auto mode = op.choice("mode", {"add", "update", "sub", "mul", "div", "max", "min"});
  const bool accumulates = is_float(data.type()) && mode != "update";
  const Array base = accumulates ? op.graph().stored_as(data, ElementType::f32) : data;
  return op.graph().update(base, updates_shape, [&](const Index& i, const Array& so_far) {
    const Index place = target(i);
    Scalar inside = true;
    for (int axis = 0; axis < data.rank(); ++axis) {
      inside = inside & is_inside(place[axis], data.dim(axis));
    }
    const Scalar old = so_far(place);
    return Write{place, select(inside, merged(mode, old, updates(i)), old)};
  });
}

Produced scatter(const Op& op) {
  const Array data = op.array("data");
  const Array indices = op.indices("indices");
  const int axis = op.axis("axis", data.rank(), 0);
  validate(op, indices, {data.dim(axis)});
  const int after = axis + indices.rank();
  const Shape shape =
      joined(joined(part(data.shape(), 0, axis), indices.shape()), part(data.shape(), axis + 1));
  return scatter_to(op, data, shape, [&](const Index& i) {
    const Scalar place = from_start(indices(part(i, axis, after)), data.dim(axis));
    return joined(joined(part(i, 0, axis), {place}), part(i, after));
  });
}

Produced scatter_along_axis(const Op& op) {
  const Array data = op.array("data");
  const Array indices = op.indices("indices");
  const int axis = op.axis("axis", data.rank(), 0);
  expect_along_axis(data, indices, axis);
  validate(op, indices, {data.dim(axis)});
  return scatter_to(op, data, indices.shape(), [&](const Index& i) {
    return replaced(i, axis, from_start(indices(i), data.dim(axis)));
  });
}

Produced scatter_nd(const Op& op) {
  const Array data = op.array("data");
  const Array indices = op.indices("indices");
  expect_rank("indices", indices, 1);
  const int outer = indices.rank() - 1;
  const Shape extents = addressed(data, indices, 0);
  validate(op, indices, extents);
  const Shape shape = joined(part(indices.shape(), 0, outer), part(data.shape(), extents.size()));
  return scatter_to(op, data, shape, [&](const Index& i) {
    return joined(coordinates_at(indices, part(i, 0, outer), extents), part(i, outer));
  });
}

Produced non_zero(const Op& op) {
  Graph& graph = op.graph();
  const Array x = op.array("x");
  const auto is_set = [&](const Index& i) { return !equal(x(i), 0); };
  const Array flags = reshape(graph.compute(ElementType::i32, x.shape(), is_set), {x.size()});
  const Array counts = running_sum(flags, 0, false);
  const Shape shape{op.settle(counts({x.size() - 1})), x.rank()};
  Shape strides;
  for (int axis = 0; axis < x.rank(); ++axis) strides.push_back(volume(part(x.shape(), axis + 1)));
  const Array stride = integer_array(graph, strides);
  const Array extent = integer_array(graph, x.shape());
  return graph.update(filled(graph, ElementType::i32, shape, 0), {x.size(), x.rank()},
                      [&](const Index& i, const Array& so_far) {
                        const Index place{counts({i[0]}) - 1, i[1]};
                        const Scalar coordinate = i[0] / stride({i[1]}) % extent({i[1]});
                        return Write{place, select(flags({i[0]}) > 0, coordinate, so_far(place))};
                      });
}

constexpr OpRow rows[] = {
    {"gather", "x indices axis? batch_dims? validate_indices?", gather},
    {"gather_along_axis", "x indices axis? validate_indices?", gather_along_axis},
    {"gather_nd", "x indices batch_dims? validate_indices?", gather_nd},
    {"non_zero", "x", non_zero, "Compiled for the number of elements that the arguments give."},
    {"scatter", "data indices updates axis? mode? validate_indices?", scatter},
    {"scatter_along_axis", "data indices updates axis? mode? validate_indices?",
     scatter_along_axis},
    {"scatter_nd", "data indices updates mode? validate_indices?", scatter_nd},
};

}  // namespace

OpRows gather_ops() { return rows; }

}  // namespace wattlab::mil
