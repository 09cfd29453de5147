#include "tests/core/jit/mlir/kernels.h"

#include <fmt/ranges.h>

#include "tests/core/jit/mlir/harness.h"

namespace wattlab::testing {
namespace {

std::string alias(std::string_view name, const Shape& shape, ElementType type,
                  bool dynamic = false) {
  std::string sizes;
  for (const std::int64_t size : shape) sizes += (dynamic ? "?" : std::to_string(size)) + "x";
  return fmt::format("!{} = tensor<{}{}>\n", name, sizes, to_string(type));
}

std::string zero_of(ElementType type) {
  return fmt::format("arith.constant {} : {}", is_float(type) ? "0.0" : "0", to_string(type));
}

struct Dimension {
  std::string tensor;
  std::size_t axis = 0;
};

/// Defines %empty, of the type !out.
std::string empty_output(const std::vector<Dimension>& dimensions, bool dynamic) {
  std::string text;
  std::vector<std::string> sizes;
  for (std::size_t i = 0; dynamic && i < dimensions.size(); ++i) {
    text += fmt::format(
        "%axis{0} = arith.constant {1} : index\n%size{0} = tensor.dim %{2}, %axis{0} : !{2}\n", i,
        dimensions[i].axis, dimensions[i].tensor);
    sizes.push_back(fmt::format("%size{}", i));
  }
  return text + fmt::format("%empty = tensor.empty({}) : !out\n", fmt::join(sizes, ", "));
}

std::string empty_like_x(const Shape& shape, bool dynamic) {
  std::vector<Dimension> dimensions(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) dimensions[axis] = {"x", axis};
  return empty_output(dimensions, dynamic);
}

}  // namespace

std::vector<Tensor> KernelText::arguments(unsigned seed) const {
  std::vector<Tensor> tensors;
  tensors.reserve(shapes.size());
  for (const Shape& shape : shapes) tensors.push_back(small_integers(type, shape, seed++));
  return tensors;
}

KernelText matmul_kernel(const Matmul& p) {
  const std::size_t lead = p.batch > 0 ? 1 : 0;
  const auto batched = [&](Shape shape) {
    if (p.batch > 0) shape.insert(shape.begin(), p.batch);
    return shape;
  };
  const Shape a = batched(p.transpose_a ? Shape{p.k, p.m} : Shape{p.m, p.k});
  const Shape b = batched(p.transpose_b ? Shape{p.n, p.k} : Shape{p.k, p.n});
  const Shape c = batched({p.m, p.n});
  const auto map = [&](std::string_view indices) {
    return fmt::format("affine_map<({0}m, n, k) -> ({0}{1})>", lead > 0 ? "z, " : "", indices);
  };
  std::vector<Dimension> sizes{{"a", lead + (p.transpose_a ? 1 : 0)},
                               {"b", lead + (p.transpose_b ? 0 : 1)}};
  if (lead > 0) sizes.insert(sizes.begin(), {"a", 0});
  const std::string start =
      fmt::format("{}%zero = {}\n%c = linalg.fill ins(%zero : {}) outs(%empty : !out) -> !out\n",
                  empty_output(sizes, p.dynamic), zero_of(p.output), to_string(p.output));
  KernelText kernel{.shapes = {a, b}, .type = p.input};
  if (p.accumulates) kernel.shapes.push_back(c);
  kernel.text = alias("a", a, p.input, p.dynamic) + alias("b", b, p.input, p.dynamic) +
                alias("out", c, p.output, p.dynamic) +
                fmt::format(R"(func.func @matmul(%a: !a, %b: !b{}) -> !out {{
    {}%r = linalg.{}matmul indexing_maps = [{}, {}, {}] ins(%a, %b : !a, !b) outs(%c : !out) -> !out
    return %r : !out
  }})",
                            p.accumulates ? ", %c: !out" : "", p.accumulates ? "" : start,
                            lead > 0 ? "batch_" : "", map(p.transpose_a ? "k, m" : "m, k"),
                            map(p.transpose_b ? "n, k" : "k, n"), map("m, n"));
  return kernel;
}

KernelText convolution_kernel(const Convolution& p) {
  const auto image = [&](std::int64_t size, std::int64_t channels) {
    return p.channels_first ? Shape{p.batch, channels, size, size}
                            : Shape{p.batch, size, size, channels};
  };
  const Shape filter = p.channels_first ? Shape{p.filters, p.channels, p.window, p.window}
                                        : Shape{p.window, p.window, p.channels, p.filters};
  const std::int64_t margin = p.window / 2;
  const Shape margins =
      p.channels_first ? Shape{0, 0, margin, margin} : Shape{0, margin, margin, 0};
  constexpr ElementType f32 = ElementType::f32;
  const std::string text =
      alias("x", image(p.size, p.channels), f32) + alias("w", filter, f32) +
      alias("padded", image(p.size + 2 * margin, p.channels), f32) +
      alias("out", image(p.output_size(), p.filters), f32) +
      fmt::format(R"(func.func @convolve(%x: !x, %w: !w) -> !out {{
    %zero = arith.constant 0.0 : f32
    %padded = tensor.pad %x low[{0}] high[{0}] {{
    ^bb0(%i: index, %j: index, %k: index, %l: index):
      tensor.yield %zero : f32
    }} : !x to !padded
    %empty = tensor.empty() : !out
    %zeros = linalg.fill ins(%zero : f32) outs(%empty : !out) -> !out
    %r = linalg.conv_2d_{1} {{strides = dense<{2}> : tensor<2xi64>}}
        ins(%padded, %w : !padded, !w) outs(%zeros : !out) -> !out
    return %r : !out
  }})",
                  fmt::join(margins, ", "), p.channels_first ? "nchw_fchw" : "nhwc_hwcf", p.stride);
  return {text, {image(p.size, p.channels), filter}};
}

KernelText chain_kernel(const Shape& shape, ElementType type, bool dynamic) {
  const std::string text =
      alias("x", shape, type, dynamic) + alias("out", shape, type, dynamic) +
      fmt::format(R"(func.func @chain(%x: !x, %y: !x) -> !out {{
    {}%zero = {}
    %zeros = linalg.fill ins(%zero : {}) outs(%empty : !out) -> !out
    %a = linalg.mul ins(%x, %y : !x, !x) outs(%empty : !out) -> !out
    %b = linalg.add ins(%a, %x : !x, !x) outs(%empty : !out) -> !out
    %c = linalg.max ins(%b, %zeros : !x, !x) outs(%empty : !out) -> !out
    %d = linalg.sub ins(%c, %y : !x, !x) outs(%empty : !out) -> !out
    return %d : !out
  }})",
                  empty_like_x(shape, dynamic), zero_of(type), to_string(type));
  return {text, {shape, shape}, type};
}

KernelText softmax_kernel(const Shape& shape, std::size_t axis, bool dynamic) {
  const std::string text = alias("x", shape, ElementType::f32, dynamic) +
                           alias("out", shape, ElementType::f32, dynamic) +
                           fmt::format(R"(func.func @softmax(%x: !x) -> !out {{
    {}%r = linalg.softmax dimension({}) ins(%x : !x) outs(%empty : !out) -> !out
    return %r : !out
  }})",
                                       empty_like_x(shape, dynamic), axis);
  return {text, {shape}};
}

KernelText layer_norm_kernel(std::int64_t rows, std::int64_t columns) {
  const std::string text = alias("x", {rows, columns}, ElementType::f32) +
                           alias("row", {rows}, ElementType::f32) +
                           alias("column", {columns}, ElementType::f32) +
                           fmt::format(R"(
  #all = affine_map<(i, j) -> (i, j)>
  #row = affine_map<(i, j) -> (i)>
  #column = affine_map<(i, j) -> (j)>
  #one = affine_map<(i) -> (i)>
  func.func @layer_norm(%x: !x, %gain: !column, %bias: !column) -> !x {{
    %zero = arith.constant 0.0 : f32
    %count = arith.constant dense<{}.0> : !row
    %epsilon = arith.constant dense<1.0e-5> : !row
    %rows = tensor.empty() : !row
    %zeros = linalg.fill ins(%zero : f32) outs(%rows : !row) -> !row
    %sum = linalg.reduce {{ arith.addf }} ins(%x : !x) outs(%zeros : !row) dimensions = [1]
    %mean = arith.divf %sum, %count : !row
    %squares = linalg.generic {{indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}}
        ins(%x, %mean : !x, !row) outs(%zeros : !row) {{
    ^bb0(%v: f32, %m: f32, %total: f32):
      %d = arith.subf %v, %m : f32
      %dd = arith.mulf %d, %d : f32
      %t = arith.addf %total, %dd : f32
      linalg.yield %t : f32
    }} -> !row
    %variance = arith.divf %squares, %count : !row
    %safe = arith.addf %variance, %epsilon : !row
    %scale = math.rsqrt %safe : !row
    %empty = tensor.empty() : !x
    %r = linalg.generic {{indexing_maps = [#all, #row, #row, #column, #column, #all], iterator_types = ["parallel", "parallel"]}}
        ins(%x, %mean, %scale, %gain, %bias : !x, !row, !row, !column, !column) outs(%empty : !x) {{
    ^bb0(%v: f32, %m: f32, %s: f32, %g: f32, %b: f32, %unused: f32):
      %d = arith.subf %v, %m : f32
      %n = arith.mulf %d, %s : f32
      %h = arith.mulf %n, %g : f32
      %y = arith.addf %h, %b : f32
      linalg.yield %y : f32
    }} -> !x
    return %r : !x
  }})",
                                       columns);
  return {text, {{rows, columns}, {columns}, {columns}}};
}

KernelText reduce_kernel(const Shape& shape, std::size_t axis, const std::string& combiner,
                         ElementType type) {
  Shape rest = shape;
  rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(axis));
  const std::string text = alias("x", shape, type) + alias("out", rest, type) +
                           fmt::format(R"(func.func @reduce(%x: !x, %start: !out) -> !out {{
    %r = linalg.reduce {{ {} }} ins(%x : !x) outs(%start : !out) dimensions = [{}]
    return %r : !out
  }})",
                                       combiner, axis);
  return {text, {shape, rest}, type};
}

}  // namespace wattlab::testing
