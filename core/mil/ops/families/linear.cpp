#include <cmath>
#include <map>

#include "core/base/text.h"

#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

Produced linear(const Op& op) {
  const Array x = op.numeric("x");
  const Array weight = op.numeric("weight");
  expect_rank("x", x, 1);
  expect_rank("weight", weight, 2, 2);
  const int last = x.rank() - 1;
  if (x.dim(last) != weight.dim(1)) {
    refuse("x is {}, but weight {} takes {} features", format_shape(x.shape()),
           format_shape(weight.shape()), weight.dim(1));
  }
  const Array flat = reshape(x, {volume(part(x.shape(), 0, last)), x.dim(last)});
  Array y = matmul(flat, weight, false, true);
  if (op.has("bias")) {
    const Array bias = op.numeric("bias");
    expect_shape("bias", bias, {weight.dim(0)});
    y = op.graph().compute(y.type(), y.shape(),
                           [&](const Index& i) { return y(i) + bias({i[1]}); });
  }
  return reshape(converted(y, x.type()), replaced(x.shape(), last, weight.dim(0)));
}

Produced matmul_op(const Op& op) {
  const Array x = op.numeric("x");
  const Array y = op.numeric("y");
  expect_rank("x", x, 1);
  expect_rank("y", y, 1);
  // From ios17 a constant operand may have a type of its own, and the result has the other's.
  if (op.opset() < 17) expect_same_type(x, y);
  const ElementType type = (x.is_constant() && !y.is_constant() ? y : x).type();
  const Array product = matmul(
      x.rank() == 1 ? reshape(x, {1, x.size()}) : x, y.rank() == 1 ? reshape(y, {y.size(), 1}) : y,
      x.rank() > 1 && op.flag("transpose_x"), y.rank() > 1 && op.flag("transpose_y"));
  Shape shape = product.shape();
  if (x.rank() == 1) shape = without(shape, product.rank() - 2);
  if (y.rank() == 1) shape.pop_back();
  return reshape(converted(product, type), shape);
}

Produced einsum(const Op& op) {
  const Arrays values = op.arrays("values");
  std::string equation(op.text("equation"));
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const auto terms = split(std::string_view(equation).substr(0, arrow), ',');
  if (arrow == std::string::npos || values.size() != 2 || terms.size() != 2 ||
      equation.find('.') != std::string::npos) {
    refuse("it takes two values and an equation such as \"nchw,nwhu->nchu\"");
  }
  expect_same_type(values[0], values[1]);

  std::map<char, std::int64_t> sizes;
  for (std::size_t n = 0; n < terms.size(); ++n) {
    const int rank = static_cast<int>(terms[n].size());
    expect_rank(terms[n], values[n], rank, rank);
    for (int axis = 0; axis < rank; ++axis) {
      const std::int64_t extent = values[n].dim(axis);
      std::int64_t& size = sizes.try_emplace(terms[n][axis], 1).first->second;
      if (size == 1) size = extent;
      if (extent != 1 && extent != size)
        refuse("{} is both {} and {}", terms[n][axis], size, extent);
    }
  }
  // The letters of the result, then those that are summed over.
  std::string letters = equation.substr(arrow + 2);
  Shape shape;
  Shape window;
  for (const char letter : letters) {
    if (!sizes.contains(letter)) refuse("the result's {} is repeated or in no input", letter);
    shape.push_back(sizes.extract(letter).mapped());
  }
  for (const auto& [letter, size] : sizes) {
    letters += letter;
    window.push_back(size);
  }
  const auto term = [&](const Index& i, const Index& k) {
    const Index all = joined(i, k);
    const auto factor = [&](std::size_t n) {
      Index index;
      for (const char letter : terms[n]) index.push_back(all[letters.find(letter)]);
      return values[n](index);
    };
    return factor(0) * factor(1);
  };
  return op.graph().reduce(values[0].type(), shape, Reduction::sum, window, term);
}

Produced attention(const Op& op) {
  const Array query = op.floats("query");
  const Array key = op.floats("key");
  const Array value = op.floats("value");
  expect_rank("query", query, 3);
  expect_rank("key", key, query.rank(), query.rank());
  expect_rank("value", value, query.rank(), query.rank());
  expect_same_type(query, key);
  expect_same_type(query, value);
  const Array products = matmul(query, key, false, true);
  const Array mask = op.has("attn_mask") ? op.array("attn_mask")
                                         : filled(op.graph(), ElementType::boolean, {}, true);
  if (broadcast_shapes(products.shape(), mask.shape()) != products.shape()) {
    refuse("attn_mask {} does not broadcast to {}", format_shape(mask.shape()),
           format_shape(products.shape()));
  }
  const double scale = 1 / std::sqrt(static_cast<double>(query.dim(-1)));
  const Array scores = op.graph().compute(query.type(), products.shape(), [&](const Index& i) {
    const Scalar score = products(i) * scale;
    return mask.type() == ElementType::boolean ? select(mask.broadcast(i), score, -infinity)
                                               : score + mask.broadcast(i);
  });
  return matmul(softmax(scores, scores.rank() - 1), value, false, false);
}

constexpr OpRow rows[] = {
    {"einsum", "values equation", einsum, "Any equation of two operands with no ellipsis."},
    {"linear", "x weight bias?", linear},
    {"matmul", "x y transpose_x? transpose_y?", matmul_op,
     "From ios17 a constant may have another type; the result has that of the other operand."},
    {"scaled_dot_product_attention", "query key value attn_mask?", attention},
};

}  // namespace

OpRows linear_ops() { return rows; }

}  // namespace wattlab::mil
