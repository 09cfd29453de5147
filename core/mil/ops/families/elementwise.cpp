#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

using Binary = Scalar (*)(const Scalar&, const Scalar&);

template <Fn fn>
Produced function_of_float(const Op& op) {
  return map(op.floats("x"), [](const Scalar& x) { return apply(fn, {x}); });
}

Array combine(const Array& x, const Array& y, ElementType type, Binary function) {
  expect_same_type(x, y);
  return x.graph().compute(type, broadcast_shapes(x.shape(), y.shape()), [&](const Index& i) {
    return function(x.broadcast(i), y.broadcast(i));
  });
}

template <Binary function>
Produced arithmetic(const Op& op) {
  const Array x = op.numeric("x");
  return combine(x, op.numeric("y"), x.type(), function);
}

template <Binary function>
Produced comparison(const Op& op) {
  return combine(op.array("x"), op.array("y"), ElementType::boolean, function);
}

template <Binary function>
Produced logical(const Op& op) {
  return combine(op.booleans("x"), op.booleans("y"), ElementType::boolean, function);
}

Scalar sign(const Scalar& x) { return select(x > 0, 1, select(x < 0, -1, x)); }
Scalar not_equal(const Scalar& x, const Scalar& y) { return !equal(x, y); }

Scalar floor_divide(const Scalar& x, const Scalar& y) {
  return x->domain == Domain::real ? floor(x / y) : x / y;
}

Scalar real_divide(const Scalar& x, const Scalar& y) {
  return x->domain == Domain::real ? x / y : abs(x) / abs(y) * sign(x) * sign(y);
}

Scalar integer_power(const Scalar& x, const Scalar& y) {
  // Past an exponent of 32, only its parity matters to a result that fits.
  const Scalar exponent = min(abs(y), 32 + y % 2);
  Scalar result = 1;
  Scalar square = x;
  for (int bit = 1; bit <= 32; bit *= 2, square = square * square) {
    result = select(equal(exponent & bit, 0), result, result * square);
  }
  return select((y < 0) & not_equal(abs(x), 1), 0, result);
}

Scalar power(const Scalar& x, const Scalar& y) {
  if (x->domain != Domain::real) return integer_power(x, y);
  if (y->fn == Fn::literal && y->value.real == 2) return x * x;
  return apply(Fn::pow, {x, y});
}

/// x + epsilon. The default is rounded to x's type, where it may vanish.
Produced with_epsilon(const Op& op, double absent, Scalar (*function)(const Scalar&)) {
  const Array x = op.floats("x");
  const Scalar epsilon = op.scalar("epsilon", to_double(Tensor::scalar(x.type(), absent).at(0)));
  return map(x, [&](const Scalar& value) { return function(value + epsilon); });
}

Produced cast(const Op& op) {
  const Array x = op.array("x");
  const ElementType type = op.type_named("dtype");
  if (type == x.type()) return x;
  const bool saturates = is_float(x.type()) && domain_of(type) == Domain::integer;
  return op.graph().compute(type, x.shape(), [&](const Index& i) {
    if (!saturates) return x(i);
    return clamp(to_integer(x(i)), identity_of(Reduction::max, type),
                 identity_of(Reduction::min, type));
  });
}

Produced choose(const Op& op) {
  const Array condition = op.array("cond");
  const Array a = op.array("a");
  const Array b = op.array("b");
  expect_same_type(a, b);
  const Shape shape = broadcast_shapes(condition.shape(), broadcast_shapes(a.shape(), b.shape()));
  return op.graph().compute(a.type(), shape, [&](const Index& i) {
    return select(convert(condition.broadcast(i), Domain::boolean), a.broadcast(i), b.broadcast(i));
  });
}

constexpr OpRow rows[] = {
    {"abs", "x", [](const Op& op) -> Produced { return map(op.numeric("x"), ir::abs); }},
    {"acos", "x", function_of_float<Fn::acos>},
    {"asin", "x", function_of_float<Fn::asin>},
    {"atan", "x", function_of_float<Fn::atan>},
    {"atanh", "x", function_of_float<Fn::atanh>},
    {"cast", "x dtype", cast, "A float becomes an integer towards zero, and saturates."},
    {"ceil", "x", function_of_float<Fn::ceil>},
    {"clip", "x alpha beta",
     [](const Op& op) -> Produced {
       return map(op.numeric("x"),
                  [&](const Scalar& x) { return clamp(x, op.scalar("alpha"), op.scalar("beta")); });
     }},
    {"cos", "x", function_of_float<Fn::cos>},
    {"cosh", "x", function_of_float<Fn::cosh>},
    {"erf", "x", function_of_float<Fn::erf>},
    {"exp", "x", function_of_float<Fn::exp>},
    {"exp2", "x", function_of_float<Fn::exp2>},
    {"floor", "x", function_of_float<Fn::floor>},
    {"inverse", "x epsilon?",
     [](const Op& op) { return with_epsilon(op, 1e-4, [](const Scalar& x) { return 1 / x; }); }},
    {"log", "x epsilon?", [](const Op& op) { return with_epsilon(op, 1e-45, ir::log); }},
    {"logical_not", "x",
     [](const Op& op) -> Produced {
       return map(op.booleans("x"), [](const Scalar& x) { return !x; });
     }},
    {"round", "x", function_of_float<Fn::round_even>, "Ties go to the even number."},
    {"rsqrt", "x epsilon?",
     [](const Op& op) {
       return with_epsilon(op, 1e-12, [](const Scalar& x) { return 1 / sqrt(x); });
     }},
    {"sign", "x", [](const Op& op) -> Produced { return map(op.numeric("x"), sign); }},
    {"sin", "x", function_of_float<Fn::sin>},
    {"sinh", "x", function_of_float<Fn::sinh>},
    {"sqrt", "x", function_of_float<Fn::sqrt>},
    {"square", "x",
     [](const Op& op) -> Produced {
       return map(op.numeric("x"), [](const Scalar& x) { return x * x; });
     }},
    {"tan", "x", function_of_float<Fn::tan>},
    {"tanh", "x", function_of_float<Fn::tanh>},
    {"threshold", "x alpha",
     [](const Op& op) -> Produced {
       return map(op.numeric("x"), [&](const Scalar& x) { return max(x, op.scalar("alpha")); });
     }},
    {"add", "x y", arithmetic<(operator+)>},
    {"sub", "x y", arithmetic<(operator-)>},
    {"mul", "x y", arithmetic<(operator*)>},
    {"real_div", "x y", arithmetic<real_divide>, "Integers round towards zero."},
    {"floor_div", "x y", arithmetic<floor_divide>, "An integer divisor of 0 counts as 1."},
    {"mod", "x y", arithmetic<(operator%)>, "The result has the sign of `y`."},
    {"pow", "x y", arithmetic<power>},
    {"maximum", "x y", arithmetic<ir::max>},
    {"minimum", "x y", arithmetic<ir::min>},
    {"equal", "x y", comparison<ir::equal>},
    {"not_equal", "x y", comparison<not_equal>},
    {"less", "x y", comparison<(operator<)>},
    {"less_equal", "x y", comparison<(operator<=)>},
    {"greater", "x y", comparison<(operator>)>},
    {"greater_equal", "x y", comparison<(operator>=)>},
    {"logical_and", "x y", logical<(operator&)>},
    {"logical_or", "x y", logical<(operator|)>},
    {"logical_xor", "x y", logical<(operator^)>},
    {"select", "cond a b", choose},
};

}  // namespace

OpRows elementwise_ops() { return rows; }

}  // namespace wattlab::mil
