#include <bit>

#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

/// The positions along an axis in sorted order, equals in their first order, followed by positions
/// past the end up to a power of two. It is a bitonic network, one layer to a turn of a loop.
Array sorted_positions(const Array& x, int axis, bool ascending) {
  Graph& graph = x.graph();
  const std::int64_t length = x.dim(axis);
  const auto width = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(length)));
  const Array start = graph.compute(ElementType::i32, replaced(x.shape(), axis, width),
                                    [&](const Index& i) { return i[axis]; });
  Shape runs;
  Shape distances;
  for (std::int64_t run = 2; run <= width; run *= 2) {
    for (std::int64_t distance = run / 2; distance > 0; distance /= 2) {
      runs.push_back(run);
      distances.push_back(distance);
    }
  }
  if (runs.empty() || x.size() == 0) return start;

  const auto comes_first = [&](const Index& i, const Scalar& a, const Scalar& b) {
    const Scalar left = x(replaced(i, axis, ascending ? a : b));
    const Scalar right = x(replaced(i, axis, ascending ? b : a));
    const Scalar right_is_nan = !equal(right, right);
    const Scalar smaller = (left < right) | (right_is_nan & equal(left, left));
    const Scalar tied = equal(left, right) | (right_is_nan & !equal(left, left));
    return select((max(a, b) >= length) | tied, a < b, smaller);
  };
  const Array run_at = integer_array(graph, runs);
  const Array distance_at = integer_array(graph, distances);
  const auto layer = [&](const Scalar& step, const Arrays& values) {
    const Array& order = values[0];
    return Arrays{graph.compute(ElementType::i32, order.shape(), [&](const Index& i) {
      const Scalar partner = i[axis] ^ distance_at({step});
      const Scalar own = order(i);
      const Scalar other = order(replaced(i, axis, partner));
      const Scalar wants_later = (i[axis] < partner) ^ equal(i[axis] & run_at({step}), 0);
      return select(comes_first(i, own, other) ^ wants_later, own, other);
    })};
  };
  return repeat(std::ssize(runs), {start}, layer)[0];
}

Produced argsort(const Op& op) {
  const Array x = op.numeric("x");
  const int axis = op.axis("axis", x.rank(), -1);
  return narrow(sorted_positions(x, axis, op.flag("ascending")), axis, 0, x.dim(axis));
}

Produced topk(const Op& op) {
  const Array x = op.numeric("x");
  const int axis = op.axis("axis", x.rank(), -1);
  const std::int64_t k = op.integer("k", 1) == -1 ? x.dim(axis) : op.positive("k", 1);
  if (k > x.dim(axis)) refuse("k is {}, but axis {} has {} elements", k, axis, x.dim(axis));
  const bool ascending = op.flag("ascending");
  const Array order =
      k == 1 ? position_of(ascending ? Reduction::min : Reduction::max, x, axis, ElementType::i32)
             : sorted_positions(x, axis, ascending);
  const Shape shape = replaced(x.shape(), axis, k);
  const Array values = op.graph().compute(
      x.type(), shape, [&](const Index& i) { return x(replaced(i, axis, order(i))); });
  if (!op.flag("return_indices", true)) return values;
  const ElementType type = op.type_named("output_indices_dtype", ElementType::i32);
  return Arrays{values, op.graph().compute(type, shape, order)};
}

constexpr std::string_view stable = "Equal elements keep their order.";

constexpr OpRow rows[] = {
    {"argsort", "x axis? ascending?", argsort, stable},
    {"topk", "x k? axis? ascending? sort? return_indices? output_indices_dtype?", topk, stable},
};

}  // namespace

OpRows sort_ops() { return rows; }

}  // namespace wattlab::mil
