#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/base/text.h"
#include "core/mil/ane/op_writer.h"
#include "core/mil/ane/rewrite.h"

namespace wattlab::mil {
namespace {

/// The number of axes of an input that is one tensor, or −1.
int rank_of(const Operation& operation, const Scope& scope, std::string_view name) {
  const Input* input = operation.input(name);
  if (input == nullptr || input->operands.size() != 1) return -1;
  const Type* type = scope.type_of(input->operands[0]);
  const bool is_tensor = type != nullptr && type->kind == TypeKind::tensor && type->ranked;
  return is_tensor ? static_cast<int>(type->shape.size()) : -1;
}

void times_sigmoid(OpWriter& out, const Operand& of) {
  const Shape& shape = out.result().shape;
  const Operand gate = out.add("sigmoid", "gate", shape, {{"x", of}});
  out.add("mul", "result", shape, {{"x", out.input("x")}, {"y", gate}});
}

/// x · (½ + ½ tanh(x · (a + b x²))). Where x² overflows, the tanh is still ±1.
void write_gelu(OpWriter& out) {
  constexpr double a = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double b = 0.044715 * a;
  const Operand& x = out.input("x");
  const auto apply = [&](const char* kind, const char* role, const Operand& l, const Operand& r) {
    return out.add(kind, role, out.result().shape, {{"x", l}, {"y", r}});
  };
  const Value* mode = out.scope().literal_of(out.old(), "mode");
  if (mode != nullptr && !mode->strings.empty() &&
      to_lower(mode->strings[0]) == "sigmoid_approximation") {
    return times_sigmoid(out, apply("mul", "scaled", x, out.number(1.702)));
  }
  const Operand scaled = apply("mul", "scaled", x, out.number(b));
  const Operand square = apply("mul", "square", scaled, x);
  const Operand slope = apply("add", "slope", square, out.number(a));
  const Operand inner = apply("mul", "inner", slope, x);
  const Operand curve = out.add("tanh", "tanh", out.result().shape, {{"x", inner}});
  const Operand half = apply("mul", "half", curve, out.number(0.5));
  apply("mul", "result", x, apply("add", "gate", half, out.number(0.5)));
}

bool is_masked_attention(const Operation& operation, const Scope& scope) {
  const int rank = rank_of(operation, scope, "query");
  return operation.kind == "scaled_dot_product_attention" && rank >= 2 &&
         rank_of(operation, scope, "key") == rank && rank_of(operation, scope, "value") == rank &&
         rank_of(operation, scope, "attn_mask") >= 0 &&
         scope.type_of(operation, "query")->shape.back() > 0;
}

Operand additive_mask(OpWriter& out) {
  // Its sum with a score stays within fp16, and its exponential is 0.
  constexpr double hidden = 30000;
  const Type& type = out.type_of("attn_mask");
  if (type.element == out.result().element) return out.input("attn_mask");
  Operand mask = out.add(
      "cast", "mask", type.shape,
      {{"dtype", out.text(to_string(out.result().element))}, {"x", out.input("attn_mask")}});
  if (type.element != DataType::boolean) return mask;
  mask = out.add("sub", "hidden", type.shape, {{"x", mask}, {"y", out.number(1)}});
  return out.add("mul", "penalty", type.shape, {{"x", mask}, {"y", out.number(hidden)}});
}

void write_attention(OpWriter& out) {
  const Shape& query = out.type_of("query").shape;
  const Shape& key = out.type_of("key").shape;
  Shape square = query;
  for (std::size_t axis = 0; axis + 2 < key.size(); ++axis) {
    if (square[axis] == 1) square[axis] = key[axis];
  }
  square.back() = key[key.size() - 2];
  const auto product = [&](const char* role, const Operand& x, const Operand& y, bool transposes) {
    return out.add("matmul", role, square,
                   {{"transpose_x", out.flag(false)},
                    {"transpose_y", out.flag(transposes)},
                    {"x", x},
                    {"y", y}});
  };
  // The query is scaled first, since unscaled products could overflow.
  const Operand scale = out.number(1 / std::sqrt(static_cast<double>(query.back())));
  const Operand scaled = out.add("mul", "query", query, {{"x", out.input("query")}, {"y", scale}});
  const Operand scores = product("scores", scaled, out.input("key"), true);
  const Operand masked =
      out.add("add", "masked", square, {{"x", scores}, {"y", additive_mask(out)}});
  const Operand weights =
      out.add("softmax", "weights", square, {{"axis", out.integer(-1)}, {"x", masked}});
  product("result", weights, out.input("value"), false);
}

bool is_plain_linear(const Operation& operation, const Scope& scope) {
  if (operation.kind != "linear" || rank_of(operation, scope, "x") < 1 ||
      rank_of(operation, scope, "weight") != 2) {
    return false;
  }
  const Type& result = operation.outputs.front().type;
  const Type& weight = *scope.type_of(operation, "weight");
  const bool bias_suits = operation.input("bias") == nullptr ||
                          (rank_of(operation, scope, "bias") == 1 &&
                           scope.type_of(operation, "bias")->element == result.element);
  return bias_suits && weight.has_static_shape() && weight.element == result.element &&
         !result.shape.empty() && result.shape.back() == weight.shape[0] &&
         std::ranges::count(result.shape, dynamic_size) <= 1 &&
         result.element_count().value_or(0) <= INT32_MAX;
}

Operand reshaped(OpWriter& out, const char* role, const Operand& x, const Shape& shape) {
  return out.add("reshape", role, shape, {{"shape", out.integers(shape)}, {"x", x}});
}

Operand kernel_of(OpWriter& out) {
  const Shape& matrix = out.type_of("weight").shape;
  const Shape shape{matrix[0], matrix[1], 1, 1};
  const Value* weight = out.scope().literal_of(out.input("weight"));
  if (weight == nullptr) return reshaped(out, "kernel", out.input("weight"), shape);
  Value kernel = *weight;
  kernel.type.shape = shape;
  return out.add_constant("kernel", std::move(kernel));
}

/// The bias is added apart, as in the programs that are known to run.
void write_convolution(OpWriter& out) {
  const Shape& result = out.result().shape;
  const std::int64_t outputs = out.type_of("weight").shape[0];
  const std::int64_t inputs = out.type_of("weight").shape[1];
  const std::int64_t positions =
      out.result().has_static_shape() && outputs > 0
          ? static_cast<std::int64_t>(*out.result().element_count()) / outputs
          : dynamic_size;
  const auto swapped = [&](const char* role, const Operand& x, const Shape& shape) {
    return out.add("transpose", role, shape, {{"perm", out.integers({0, 3, 2, 1})}, {"x", x}});
  };
  const Operand kernel = kernel_of(out);
  const Operand rows = reshaped(out, "rows", out.input("x"), {1, positions, 1, inputs});
  const Operand channels = swapped("channels", rows, {1, inputs, 1, positions});
  const Operand product = out.add("conv", "conv", {1, outputs, 1, positions},
                                  {{"dilations", out.integers({1, 1})},
                                   {"groups", out.integer(1)},
                                   {"pad", out.integers({0, 0, 0, 0})},
                                   {"pad_type", out.text("valid")},
                                   {"strides", out.integers({1, 1})},
                                   {"weight", kernel},
                                   {"x", channels}});
  const Operand back = swapped("back", product, {1, positions, 1, outputs});
  const Operand unbiased = reshaped(out, "product", back, result);
  if (out.old().input("bias") == nullptr) return;
  out.add("add", "result", result, {{"x", unbiased}, {"y", out.input("bias")}});
}

constexpr auto all_cures = std::to_array<Cure>({
    {"gelu", "gelu as its approximation with tanh",
     [](const Operation& operation, const Scope& scope) {
       return operation.kind == "gelu" && rank_of(operation, scope, "x") >= 0;
     },
     write_gelu},
    {"silu", "silu as sigmoid and mul",
     [](const Operation& operation, const Scope& scope) {
       return operation.kind == "silu" && rank_of(operation, scope, "x") >= 0;
     },
     [](OpWriter& out) { times_sigmoid(out, out.input("x")); }},
    {"attention", "masked attention as matmul, add, softmax and matmul", is_masked_attention,
     write_attention},
    {"layout", "linear as a 1×1 convolution on [1, C, 1, S]", is_plain_linear, write_convolution},
});

}  // namespace

std::span<const Cure> cures() { return all_cures; }

const Cure* cure_for(const Operation& operation, const Scope& scope) {
  if (operation.outputs.size() != 1) return nullptr;
  const Type& result = operation.outputs.front().type;
  if (!result.ranked || (result.element != DataType::fp16 && result.element != DataType::fp32)) {
    return nullptr;
  }
  const auto* found = std::ranges::find_if(
      all_cures, [&](const Cure& cure) { return cure.applies(operation, scope); });
  return found == all_cures.end() ? nullptr : found;
}

}  // namespace wattlab::mil
