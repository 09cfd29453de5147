#include <cmath>
#include <numbers>
#include <random>

#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

Array fill(const Op& op, const Shape& shape) {
  const ElementType type = op.has("value") ? op.array("value").type() : ElementType::f32;
  return filled(op.graph(), type, shape, op.scalar("value", 0.0));
}

Produced range_1d(const Op& op) {
  const Array start = op.numeric("start");
  expect_same_type(start, op.numeric("end"));
  expect_same_type(start, op.numeric("step"));
  const double step = op.number("step");
  const double count = std::ceil((op.number("end") - op.number("start")) / step);
  if (!(count < 0x1p31) || step == 0) refuse("a step of {} does not reach the end", step);
  return op.graph().compute(
      start.type(), {static_cast<std::int64_t>(std::max(count, 0.0))},
      [&](const Index& i) { return op.scalar("start") + i[0] * op.scalar("step"); });
}

Produced one_hot(const Op& op) {
  const Array indices = op.indices("indices");
  const int axis = op.axis("axis", indices.rank() + 1, -1);
  const ElementType type = op.has("on_value") ? op.array("on_value").type() : ElementType::i32;
  const Shape shape = inserted(indices.shape(), axis, op.integer("one_hot_vector_size"));
  return op.graph().compute(type, shape, [&](const Index& i) {
    return select(equal(indices(without(i, axis)), i[axis]), op.scalar("on_value", 1),
                  op.scalar("off_value", 0));
  });
}

/// An op with no seed takes one from its name, which a rewrite or a save leaves as it is.
std::uint32_t seed_of(const Op& op) {
  if (const std::int64_t given = op.integer("seed", -1); given >= 0) {
    return static_cast<std::uint32_t>(given);
  }
  const std::string_view name = op.operation().name();
  std::uint32_t seed = 0;
  std::seed_seq(name.begin(), name.end()).generate(&seed, &seed + 1);
  return seed;
}

/// Numbers between 0 and 1, ends excluded.
Array noise(const Op& op, const Shape& shape) {
  const std::uint32_t seed = seed_of(op);
  return op.graph().constant(ElementType::f32, shape, [shape, seed]() -> Result<Tensor> {
    Tensor numbers = TRY(Tensor::zeros(ElementType::f32, shape));
    std::mt19937 engine(seed);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      numbers.set(i, (static_cast<double>(engine() >> 9) + 0.5) * 0x1p-23);
    }
    return numbers;
  });
}

ElementType type_of(const Op& op, std::string_view parameter) {
  return op.has(parameter) ? op.floats(parameter).type() : ElementType::f32;
}

Produced random_uniform(const Op& op) {
  const Array u = noise(op, op.integers("shape"));
  const Scalar low = op.scalar("low", 0.0);
  return op.graph().compute(type_of(op, "low"), u.shape(), [&](const Index& i) {
    return low + u(i) * (op.scalar("high", 1.0) - low);
  });
}

Produced random_bernoulli(const Op& op) {
  const Array u = noise(op, op.integers("shape"));
  return op.graph().compute(type_of(op, "prob"), u.shape(),
                            [&](const Index& i) { return u(i) < op.scalar("prob", 0.5); });
}

/// By the Box–Muller transform.
Produced random_normal(const Op& op) {
  const Shape shape = op.integers("shape");
  const Array u = noise(op, joined(shape, {2}));
  return op.graph().compute(type_of(op, "mean"), shape, [&](const Index& i) {
    const Scalar radius = sqrt(-2 * log(u(joined(i, {0}))));
    const Scalar unit = radius * apply(Fn::cos, {2 * std::numbers::pi * u(joined(i, {1}))});
    return op.scalar("mean", 0.0) + unit * op.scalar("stddev", 1.0);
  });
}

/// The largest of the logits after Gumbel noise is added is a fair draw.
Produced random_categorical(const Op& op) {
  const Array x = op.floats("x");
  expect_rank("x", x, 1);
  const int last = x.rank() - 1;
  const bool logits = op.choice("mode", {"logits", "probs"}) == "logits";
  const Array u = noise(op, inserted(x.shape(), last, op.positive("size", 1)));
  const Array scores = op.graph().compute(ElementType::f32, u.shape(), [&](const Index& i) {
    const Scalar weight = x(without(i, last));
    return (logits ? weight : log(weight)) - log(-log(u(i)));
  });
  const Array drawn = position_of(Reduction::max, scores, last + 1, ElementType::i32);
  return op.graph().compute(x.type(), without(u.shape(), last + 1),
                            [&](const Index& i) { return drawn(joined(i, {0})); });
}

constexpr std::string_view drawn_once = "Draws the same numbers in every run.";

constexpr OpRow rows[] = {
    {"fill", "shape value?",
     [](const Op& op) -> Produced { return fill(op, op.integers("shape")); }},
    {"fill_like", "ref_tensor value?",
     [](const Op& op) -> Produced { return fill(op, op.array("ref_tensor").shape()); }},
    {"one_hot", "indices one_hot_vector_size axis? on_value? off_value?", one_hot},
    {"random_bernoulli", "shape prob? seed?", random_bernoulli, drawn_once},
    {"random_categorical", "x mode? size? seed?", random_categorical, drawn_once},
    {"random_normal", "shape mean? stddev? seed?", random_normal, drawn_once},
    {"random_uniform", "shape low? high? seed?", random_uniform, drawn_once},
    {"range_1d", "start end step", range_1d},
};

}  // namespace

OpRows generator_ops() { return rows; }

}  // namespace wattlab::mil
