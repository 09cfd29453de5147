#include <algorithm>

#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

/// Gives x a mean of 0 and a variance of 1 over `axes`; gamma and beta lie along `scaled_axes`.
Array standardize(const Op& op, const Array& x, const Axes& axes, const Axes& scaled_axes) {
  Graph& graph = op.graph();
  const Array gamma = op.floats_of("gamma", picked(x.shape(), scaled_axes), 1);
  const Array beta = op.floats_of("beta", picked(x.shape(), scaled_axes), 0);
  const auto count = static_cast<double>(volume(picked(x.shape(), axes)));
  const Array mean =
      map(reduce_axes(x, axes, Reduction::sum), [&](const Scalar& sum) { return sum / count; });
  const Array squares =
      reduce_axes(graph, x.type(), x.shape(), axes, Reduction::sum, [&](const Index& i) {
        const Scalar deviation = x(i) - mean(i);
        return deviation * deviation;
      });
  const Array scale = map(squares, [&](const Scalar& sum) {
    return 1 / sqrt(sum / count + op.scalar("epsilon", 1e-5));
  });
  return graph.compute(x.type(), x.shape(), [&](const Index& i) {
    const Index place = picked(i, scaled_axes);
    return (x(i) - mean(i)) * scale(i) * gamma(place) + beta(place);
  });
}

Array channelled_input(const Op& op) {
  const Array x = op.floats("x");
  expect_rank("x", x, 3, 5);
  return x;
}

Produced batch_norm(const Op& op) {
  const Array x = channelled_input(op);
  const Shape channels{x.dim(1)};
  const Array mean = op.floats_of("mean", channels);
  const Array variance = op.floats_of("variance", channels);
  const Array gamma = op.floats_of("gamma", channels, 1);
  const Array beta = op.floats_of("beta", channels, 0);
  const Array scale = op.graph().compute(ElementType::f32, channels, [&](const Index& c) {
    return gamma(c) / sqrt(variance(c) + op.scalar("epsilon", 1e-5));
  });
  return op.graph().compute(x.type(), x.shape(), [&](const Index& i) {
    return (x(i) - mean({i[1]})) * scale({i[1]}) + beta({i[1]});
  });
}

Produced instance_norm(const Op& op) {
  const Array x = channelled_input(op);
  return standardize(op, x, axes_between(2, x.rank()), {1});
}

Produced layer_norm(const Op& op) {
  const Array x = op.floats("x");
  Axes axes = op.axes("axes", x.rank());
  std::ranges::sort(axes);
  return standardize(op, x, axes, axes);
}

Produced l2_norm(const Op& op) {
  const Array x = op.floats("x");
  expect_rank("x", x, 3);
  const Array squares = reduce_axes(map(x, [](const Scalar& value) { return value * value; }),
                                    axes_between(x.rank() - 3, x.rank()), Reduction::sum);
  const Array norm =
      map(squares, [&](const Scalar& sum) { return sqrt(sum + op.scalar("epsilon", 1e-6)); });
  return op.graph().compute(x.type(), x.shape(), [&](const Index& i) { return x(i) / norm(i); });
}

Produced local_response_norm(const Op& op) {
  const Array x = channelled_input(op);
  const std::int64_t size = op.positive("size");
  const Array squares = op.graph().reduce(
      x.type(), x.shape(), Reduction::sum, {size}, [&](const Index& i, const Index& k) {
        const Scalar channel = i[1] + k[0] - size / 2;
        const Scalar value = x(replaced(i, 1, channel));
        return select(is_inside(channel, x.dim(1)), value * value, 0);
      });
  return op.graph().compute(x.type(), x.shape(), [&](const Index& i) {
    const Scalar base = op.scalar("k", 1.0) + to_real(op.scalar("alpha", 1e-4)) / size * squares(i);
    return x(i) / apply(Fn::pow, {base, op.scalar("beta", 0.75)});
  });
}

constexpr OpRow rows[] = {
    {"batch_norm", "x mean variance gamma? beta? epsilon?", batch_norm},
    {"instance_norm", "x gamma? beta? epsilon?", instance_norm},
    {"l2_norm", "x epsilon?", l2_norm},
    {"layer_norm", "x axes? gamma? beta? epsilon?", layer_norm},
    {"local_response_norm", "x size alpha? beta? k?", local_response_norm},
};

}  // namespace

OpRows normalization_ops() { return rows; }

}  // namespace wattlab::mil
