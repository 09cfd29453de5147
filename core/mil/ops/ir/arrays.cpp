#include "core/mil/ops/ir/arrays.h"

#include <algorithm>
#include <numeric>

namespace wattlab::mil::ir {

Axes axes_between(int begin, int end) {
  Axes axes(std::max(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  std::size_t axis = shape.size() - shorter.size();
  for (const std::int64_t extent : shorter) {
    std::int64_t& common = shape[axis++];
    if (common == 1) common = extent;
    if (extent != 1 && extent != common) {
      refuse("the shapes {} and {} do not broadcast", format_shape(a), format_shape(b));
    }
  }
  return shape;
}

Scalar flat_index(const Index& index, const Shape& shape) {
  Scalar place = 0;
  for (std::size_t i = 0; i < shape.size(); ++i) place = place * shape[i] + index[i];
  return place;
}

Scalar from_start(const Scalar& place, std::int64_t extent) {
  return select(place < 0, place + extent, place);
}

Array filled(Graph& graph, ElementType type, Shape shape, const Scalar& value) {
  return graph.compute(type, std::move(shape), [&](const Index&) { return value; });
}

Array integer_array(Graph& graph, const std::vector<std::int64_t>& values) {
  Tensor tensor =
      or_refuse(Tensor::zeros(ElementType::i32, {static_cast<std::int64_t>(values.size())}));
  for (std::size_t i = 0; i < values.size(); ++i) tensor.set(i, values[i]);
  return graph.constant(tensor);
}

Array map(const Array& x, const std::function<Scalar(const Scalar&)>& function) {
  return x.graph().compute(x.type(), x.shape(), [&](const Index& i) { return function(x(i)); });
}

Array converted(const Array& x, ElementType type) {
  return x.type() == type ? x : x.graph().compute(type, x.shape(), x);
}

Array reshape(const Array& x, Shape shape) { return x.graph().reshape(x, std::move(shape)); }

Array transpose(const Array& x, const Axes& order) {
  Axes moving = order;
  std::erase_if(moving, [&](int axis) { return x.dim(axis) == 1; });
  if (std::ranges::is_sorted(moving)) return reshape(x, picked(x.shape(), order));
  return x.graph().compute(x.type(), picked(x.shape(), order), [&](const Index& i) {
    Index from = i;
    for (std::size_t axis = 0; axis < order.size(); ++axis) from[order[axis]] = i[axis];
    return x(from);
  });
}

Array narrow(const Array& x, int axis, std::int64_t begin, std::int64_t size) {
  if (size == x.dim(axis)) return x;
  return x.graph().compute(x.type(), replaced(x.shape(), axis, size),
                           [&](const Index& i) { return x(replaced(i, axis, i[axis] + begin)); });
}

Array concatenate(const Arrays& parts, int axis) {
  if (parts.size() == 1) return parts[0];
  std::int64_t total = 0;
  for (const Array& piece : parts) total += piece.dim(axis);
  Graph& graph = parts[0].graph();
  Array whole =
      graph.rounded(filled(graph, parts[0].type(), replaced(parts[0].shape(), axis, total), 0));
  std::int64_t begin = 0;
  for (const Array& piece : parts) {
    whole = graph.update(whole, piece.shape(), [&](const Index& i, const Array&) {
      return Write{replaced(i, axis, i[axis] + begin), piece(i)};
    });
    begin += piece.dim(axis);
  }
  return whole;
}

Shape padded_shape(Shape shape, const Shape& margins) {
  const std::size_t first = shape.size() - margins.size() / 2;
  for (std::size_t i = 0; i < margins.size(); ++i) shape[first + i / 2] += margins[i];
  return shape;
}

Array pad(const Array& x, const Shape& margins, const Scalar& value,
          std::optional<ElementType> stored) {
  const Shape shape = padded_shape(x.shape(), margins);
  if (shape == x.shape()) return x;
  const std::size_t first = shape.size() - margins.size() / 2;
  const Array blank = x.graph().stored_as(filled(x.graph(), x.type(), shape, value),
                                          stored.value_or(x.node()->stored));
  return x.graph().update(blank, x.shape(), [&](const Index& i, const Array&) {
    Index to = i;
    for (std::size_t d = first; d < to.size(); ++d) to[d] = i[d] + margins[2 * (d - first)];
    return Write{to, x(i)};
  });
}

Array reduce_axes(Graph& graph, ElementType type, const Shape& shape, const Axes& axes,
                  Reduction reduction, const ElementAt& element) {
  Shape kept = shape;
  for (const int axis : axes) kept[axis] = 1;
  return graph.reduce(type, kept, reduction, picked(shape, axes), [&](Index i, const Index& k) {
    for (std::size_t n = 0; n < axes.size(); ++n) i[axes[n]] = k[n];
    return element(std::move(i));
  });
}

Array reduce_axes(const Array& x, const Axes& axes, Reduction reduction) {
  return reduce_axes(x.graph(), x.type(), x.shape(), axes, reduction, x);
}

Array position_of(Reduction extreme, const Array& x, int axis, ElementType type) {
  const Array best = reduce_axes(x, {axis}, extreme);
  return reduce_axes(x.graph(), type, x.shape(), {axis}, Reduction::min, [&](const Index& i) {
    const Scalar value = x(i);
    return select(equal(value, best(i)) | !equal(value, value), i[axis], x.dim(axis) - 1);
  });
}

Array running_sum(const Array& x, int axis, bool reverse) {
  const std::int64_t length = x.dim(axis);
  if (length <= 1) return x;
  Graph& graph = x.graph();
  const Array start = is_float(x.type()) ? graph.stored_as(x, ElementType::f32) : x;
  return graph.update(start, replaced(x.shape(), axis, length - 1),
                      [&](const Index& i, const Array& sums) {
                        const Scalar previous = reverse ? length - 1 - i[axis] : i[axis];
                        const Index at = replaced(i, axis, previous + (reverse ? -1 : 1));
                        return Write{at, sums(at) + sums(replaced(i, axis, previous))};
                      });
}

Array softmax(const Array& x, int axis) {
  Graph& graph = x.graph();
  const Array largest = reduce_axes(x, {axis}, Reduction::max);
  const Array powers =
      graph.compute(x.type(), x.shape(), [&](const Index& i) { return exp(x(i) - largest(i)); });
  const Array total = reduce_axes(powers, {axis}, Reduction::sum);
  return graph.compute(x.type(), x.shape(), [&](const Index& i) { return powers(i) / total(i); });
}

Array matmul(const Array& x, const Array& y, bool transpose_x, bool transpose_y) {
  const std::int64_t depth = x.dim(transpose_x ? -2 : -1);
  if (depth != y.dim(transpose_y ? -1 : -2)) {
    refuse("cannot multiply {}{} by {}{}: the inner dimensions are {} and {}",
           format_shape(x.shape()), transpose_x ? " transposed" : "", format_shape(y.shape()),
           transpose_y ? " transposed" : "", depth, y.dim(transpose_y ? -1 : -2));
  }
  const Shape batch =
      broadcast_shapes(part(x.shape(), 0, x.rank() - 2), part(y.shape(), 0, y.rank() - 2));
  const Shape shape = joined(batch, {x.dim(transpose_x ? -1 : -2), y.dim(transpose_y ? -2 : -1)});
  const auto term = [&](const Index& i, const Index& k) {
    const Index outer = part(i, 0, batch.size());
    const Scalar& row = i[batch.size()];
    const Scalar& column = i.back();
    return x.broadcast(joined(outer, transpose_x ? Index{k[0], row} : Index{row, k[0]})) *
           y.broadcast(joined(outer, transpose_y ? Index{column, k[0]} : Index{k[0], column}));
  };
  return x.graph().reduce(is_float(x.type()) ? x.type() : y.type(), shape, Reduction::sum, {depth},
                          term);
}

Arrays repeat(std::int64_t count, const Arrays& initial,
              const std::function<Arrays(const Scalar&, const Arrays&)>& body) {
  Graph& graph = initial[0].graph();
  const auto more = [&](const Arrays& values) {
    return filled(graph, ElementType::boolean, {}, values.back()({}) < count);
  };
  const auto step = [&](const Arrays& values) {
    const Scalar number = values.back()({});
    Arrays next = body(number, part(values, 0, initial.size()));
    next.push_back(filled(graph, ElementType::i32, {}, number + 1));
    return next;
  };
  const Array zero = filled(graph, ElementType::i32, {}, 0);
  return part(graph.loop(joined(initial, {zero}), more, step), 0, initial.size());
}

}  // namespace wattlab::mil::ir
