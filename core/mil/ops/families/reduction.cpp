#include <algorithm>

#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

/// Gives an array in which the axes have a size of 1.
using Reducer = Array (*)(const Array& x, const Axes& axes);

Array drop_axes(const Op& op, const Array& x, const Axes& sorted_axes) {
  if (op.flag("keep_dims")) return x;
  Shape shape = x.shape();
  for (std::size_t i = sorted_axes.size(); i-- > 0;) shape = without(shape, sorted_axes[i]);
  return reshape(x, shape);
}

template <Reducer reducer>
Produced over_axes(const Op& op) {
  const Array x = op.numeric("x");
  Axes axes = op.axes("axes", x.rank());
  std::ranges::sort(axes);
  return drop_axes(op, reducer(x, axes), axes);
}

template <Reduction reduction>
Array plain(const Array& x, const Axes& axes) {
  return reduce_axes(x, axes, reduction);
}

Array sum_of(const Array& x, const Axes& axes, const ElementAt& term) {
  return reduce_axes(x.graph(), x.type(), x.shape(), axes, Reduction::sum, term);
}

Array l1_norm(const Array& x, const Axes& axes) {
  return sum_of(x, axes, [&](const Index& i) { return abs(x(i)); });
}

ElementAt squares_of(const Array& x) {
  return [x](const Index& i) {
    const Scalar value = x(i);
    return value * value;
  };
}

Array sum_square(const Array& x, const Axes& axes) { return sum_of(x, axes, squares_of(x)); }

/// A function of a sum, which is kept in 64 bits where it is one of integers.
Array after_sum(const Array& x, const Axes& axes, const ElementAt& term,
                const std::function<Scalar(const Scalar&)>& function) {
  const ElementType wide = is_float(x.type()) ? x.type() : ElementType::i64;
  const Array sum = reduce_axes(x.graph(), wide, x.shape(), axes, Reduction::sum, term);
  return x.graph().compute(x.type(), sum.shape(), [&](const Index& i) { return function(sum(i)); });
}

Array l2_norm(const Array& x, const Axes& axes) {
  return after_sum(x, axes, squares_of(x), ir::sqrt);
}

Array log_sum(const Array& x, const Axes& axes) { return after_sum(x, axes, x, ir::log); }

Array mean(const Array& x, const Axes& axes) {
  const std::int64_t count = volume(picked(x.shape(), axes));
  return after_sum(x, axes, x, [&](const Scalar& sum) {
    return is_float(x.type()) ? sum / count : select(sum < 0, -(-sum / count), sum / count);
  });
}

Array log_sum_exp(const Array& x, const Axes& axes) {
  const Array shift = map(reduce_axes(x, axes, Reduction::max), [](const Scalar& largest) {
    return select(abs(largest) < infinity, largest, 0);
  });
  const Array sum = reduce_axes(x.graph(), ElementType::f32, x.shape(), axes, Reduction::sum,
                                [&](const Index& i) { return exp(x(i) - shift(i)); });
  return x.graph().compute(x.type(), sum.shape(),
                           [&](const Index& i) { return log(sum(i)) + shift(i); });
}

template <Reduction extreme>
Produced position(const Op& op) {
  const Array x = op.numeric("x");
  const int axis = op.axis("axis", x.rank(), -1);
  const ElementType type = op.type_named("output_dtype", ElementType::i32);
  if (domain_of(type) != Domain::integer || x.dim(axis) - 1 > range_of(type).high) {
    refuse("{} cannot hold a position among {}", mil_name(type), x.dim(axis));
  }
  return drop_axes(op, position_of(extreme, x, axis, type), {axis});
}

Produced cumsum(const Op& op) {
  const Array x = op.numeric("x");
  const int axis = op.axis("axis", x.rank(), 0);
  const bool reverse = op.flag("reverse");
  const Array sums = running_sum(x, axis, reverse);
  if (!op.flag("exclusive")) return sums;
  return op.graph().compute(x.type(), x.shape(), [&](const Index& i) {
    const Scalar previous = i[axis] + (reverse ? 1 : -1);
    return select(is_inside(previous, x.dim(axis)), sums(replaced(i, axis, previous)), 0);
  });
}

constexpr std::string_view by_axes = "x axes? keep_dims?";
constexpr std::string_view by_axis = "x axis? keep_dims? output_dtype?";

constexpr OpRow rows[] = {
    {"cumsum", "x axis? exclusive? reverse?", cumsum},
    {"reduce_argmax", by_axis, position<Reduction::max>, "The first of equals."},
    {"reduce_argmin", by_axis, position<Reduction::min>, "The first of equals."},
    {"reduce_l1_norm", by_axes, over_axes<l1_norm>},
    {"reduce_l2_norm", by_axes, over_axes<l2_norm>},
    {"reduce_log_sum", by_axes, over_axes<log_sum>},
    {"reduce_log_sum_exp", by_axes, over_axes<log_sum_exp>},
    {"reduce_max", by_axes, over_axes<plain<Reduction::max>>},
    {"reduce_mean", by_axes, over_axes<mean>, "Integers round towards zero."},
    {"reduce_min", by_axes, over_axes<plain<Reduction::min>>},
    {"reduce_prod", by_axes, over_axes<plain<Reduction::product>>},
    {"reduce_sum", by_axes, over_axes<plain<Reduction::sum>>},
    {"reduce_sum_square", by_axes, over_axes<sum_square>},
};

}  // namespace

OpRows reduction_ops() { return rows; }

}  // namespace wattlab::mil
