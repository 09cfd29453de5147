#include <numbers>

#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

using Curve = Scalar (*)(const Scalar& x, const Scalar& alpha, const Scalar& beta);

template <Curve curve>
Produced activation(const Op& op) {
  const Scalar alpha = op.scalar("alpha", 0.0);
  const Scalar beta = op.scalar("beta", 0.0);
  return map(op.floats("x"), [&](const Scalar& x) { return curve(x, alpha, beta); });
}

/// With an alpha and a beta for each channel.
template <Curve curve>
Produced channel_activation(const Op& op) {
  const Array x = op.floats("x");
  expect_rank("x", x, 2);
  const Array alpha = op.floats_of("alpha", {x.dim(1)});
  const Array beta = op.floats_of("beta", {x.dim(1)});
  return op.graph().compute(x.type(), x.shape(), [&](const Index& i) {
    return curve(x(i), alpha({i[1]}), beta({i[1]}));
  });
}

/// log(1 + eˣ), in a form that does not overflow.
Scalar soft_positive(const Scalar& x) { return max(x, 0) + apply(Fn::log1p, {exp(-abs(x))}); }

using In = const Scalar&;
Scalar leaky_relu(In x, In alpha, In) { return select(x >= 0, x, alpha * x); }
Scalar clamped_relu(In x, In alpha, In beta) { return min(leaky_relu(x, alpha, 0), beta); }
Scalar elu(In x, In alpha, In) { return select(x > 0, x, alpha * (exp(x) - 1)); }
Scalar line(In x, In alpha, In beta) { return alpha * x + beta; }
Scalar relu(In x, In, In) { return max(x, 0); }
Scalar relu6(In x, In, In) { return clamp(x, 0, 6); }
Scalar scaled_tanh(In x, In alpha, In beta) { return alpha * tanh(beta * x); }
Scalar logistic(In x, In, In) { return sigmoid(x); }
Scalar sigmoid_hard(In x, In alpha, In beta) { return clamp(alpha * x + beta, 0, 1); }
Scalar silu(In x, In, In) { return x / (1 + exp(-x)); }
Scalar softplus(In x, In, In) { return soft_positive(x); }
Scalar softplus_parametric(In x, In alpha, In beta) { return alpha * soft_positive(beta * x); }
Scalar softsign(In x, In, In) { return x / (1 + abs(x)); }
Scalar thresholded_relu(In x, In alpha, In) { return select(x >= alpha, x, 0); }

Produced gelu(const Op& op) {
  const auto mode = op.choice("mode", {"EXACT", "TANH_APPROXIMATION", "SIGMOID_APPROXIMATION"});
  return map(op.floats("x"), [&](const Scalar& x) {
    if (mode == "EXACT") return 0.5 * x * (1 + apply(Fn::erf, {x * (1 / std::numbers::sqrt2)}));
    if (mode == "SIGMOID_APPROXIMATION") return x * sigmoid(1.702 * x);
    // (1 + tanh u) / 2 is the sigmoid of 2u.
    constexpr double twice_root_of_2_over_pi = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return x * sigmoid(twice_root_of_2_over_pi * (x + 0.044715 * x * x * x));
  });
}

constexpr OpRow rows[] = {
    {"clamped_relu", "x alpha beta", activation<clamped_relu>},
    {"elu", "x alpha", activation<elu>},
    {"gelu", "x mode?", gelu},
    {"leaky_relu", "x alpha", activation<leaky_relu>},
    {"linear_activation", "x alpha beta", activation<line>},
    {"prelu", "x alpha", channel_activation<leaky_relu>},
    {"relu", "x", activation<relu>},
    {"relu6", "x", activation<relu6>},
    {"scaled_tanh", "x alpha beta", activation<scaled_tanh>},
    {"sigmoid", "x", activation<logistic>},
    {"sigmoid_hard", "x alpha beta", activation<sigmoid_hard>},
    {"silu", "x", activation<silu>},
    {"softmax", "x axis?",
     [](const Op& op) -> Produced {
       const Array x = op.floats("x");
       return softmax(x, op.axis("axis", x.rank(), -1));
     }},
    {"softplus", "x", activation<softplus>},
    {"softplus_parametric", "x alpha beta", channel_activation<softplus_parametric>},
    {"softsign", "x", activation<softsign>},
    {"thresholded_relu", "x alpha", activation<thresholded_relu>},
};

}  // namespace

OpRows activation_ops() { return rows; }

}  // namespace wattlab::mil
