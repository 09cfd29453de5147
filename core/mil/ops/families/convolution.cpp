#include <algorithm>

#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

/// How a kernel moves along one spatial axis.
struct Slide {
  std::int64_t input = 0;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t before = 0;
  std::int64_t after = 0;
  std::int64_t output = 0;

  std::int64_t reach() const { return volume({kernel - 1, dilation}) + 1; }
  /// The length that `steps` places of the kernel cover.
  std::int64_t span(std::int64_t steps) const { return volume({steps - 1, stride}) + reach(); }

  void share_padding(std::int64_t total, std::string_view pad_type) {
    total = std::max<std::int64_t>(total, 0);
    before = pad_type == "same_lower" ? total - total / 2 : total / 2;
    after = total - before;
  }
};

using Slides = std::vector<Slide>;

Shape each(const Slides& slides, std::int64_t Slide::* member) {
  Shape values;
  for (const Slide& slide : slides) values.push_back(slide.*member);
  return values;
}

std::string_view pad_type_of(const Op& op) {
  return op.choice("pad_type", {"valid", "custom", "same", "same_lower"});
}

Array spatial_input(const Op& op) {
  const Array x = op.floats("x");
  expect_rank("x", x, 3, 5);
  return x;
}

/// With the padding that the op spells out, and no output size yet.
Slides read_slides(const Op& op, const Array& x, const Shape& kernel) {
  const int count = x.rank() - 2;
  const Shape strides = op.integers("strides", count, 1, 1);
  const Shape dilations = op.integers("dilations", count, 1, 1);
  const Shape pads =
      pad_type_of(op) == "custom" ? op.integers("pad", 2 * count, 0, 0) : Shape(2 * count);
  Slides slides;
  for (int d = 0; d < count; ++d) {
    if (x.dim(d + 2) == 0 || kernel[d] == 0) refuse("spatial axis {} is empty", d);
    slides.push_back(
        {x.dim(d + 2), kernel[d], strides[d], dilations[d], pads[2 * d], pads[2 * d + 1]});
  }
  return slides;
}

Slides forward_slides(const Op& op, const Array& x, const Shape& kernel) {
  const std::string_view pad_type = pad_type_of(op);
  const bool ceil_mode = op.flag("ceil_mode");
  Slides slides = read_slides(op, x, kernel);
  for (Slide& s : slides) {
    if (pad_type.starts_with("same")) {
      s.share_padding(s.span((s.input + s.stride - 1) / s.stride) - s.input, pad_type);
    }
    const std::int64_t padded = s.before + s.input + s.after;
    const std::int64_t room = padded - s.reach() + (ceil_mode ? s.stride - 1 : 0);
    if (room < 0) refuse("the kernel spans {}, but the padded input only {}", s.reach(), padded);
    s.output = room / s.stride + 1;
    if (ceil_mode && padded > s.input && (s.output - 1) * s.stride >= s.input + s.before)
      --s.output;
  }
  return slides;
}

/// Padded far enough for the last window. A window over one channel is no matrix product, so f16
/// is widened for it here, once, and not for each tap.
Array padded_input(const Array& x, const Slides& slides, const Scalar& value,
                   std::int64_t channels_in_window) {
  Shape margins;
  for (const Slide& s : slides) {
    margins.push_back(s.before);
    margins.push_back(std::max<std::int64_t>(s.span(s.output) - s.before - s.input, 0));
  }
  return pad(x, margins, value, channels_in_window == 1 ? ElementType::f32 : x.node()->stored);
}

/// Where tap `k` of the kernel lies when it is at place `i`.
Index under_kernel(const Slides& slides, const Index& i, const Index& k) {
  Index index;
  for (std::size_t d = 0; d < slides.size(); ++d) {
    index.push_back(i[d] * slides[d].stride + k[d] * slides[d].dilation);
  }
  return index;
}

/// Splits an axis into (groups, the rest).
Array in_groups(const Array& x, int axis, std::int64_t groups) {
  if (x.dim(axis) % groups != 0) refuse("{} channels do not make {} groups", x.dim(axis), groups);
  return reshape(x, inserted(replaced(x.shape(), axis, x.dim(axis) / groups), axis, groups));
}

Array with_bias(const Op& op, const Array& y) {
  if (!op.has("bias")) return y;
  const Array bias = op.floats_of("bias", {y.dim(1)});
  return op.graph().compute(y.type(), y.shape(),
                            [&](const Index& i) { return y(i) + bias({i[1]}); });
}

Produced conv(const Op& op) {
  const Array x = spatial_input(op);
  const Array weight = op.floats("weight");
  expect_rank("weight", weight, x.rank(), x.rank());
  const std::int64_t groups = op.positive("groups", 1);
  if (x.dim(1) != volume({weight.dim(1), groups})) {
    refuse("x has {} channels, but weight {} with groups = {} takes {}", x.dim(1),
           format_shape(weight.shape()), groups, weight.dim(1) * groups);
  }
  const Slides slides = forward_slides(op, x, part(weight.shape(), 2));
  const Array input = in_groups(padded_input(x, slides, 0, weight.dim(1)), 1, groups);
  const Array filters = in_groups(weight, 0, groups);
  const Shape output = each(slides, &Slide::output);
  const auto term = [&](const Index& i, const Index& k) {
    return filters(joined({i[1], i[2]}, k)) *
           input(joined({i[0], i[1], k[0]}, under_kernel(slides, part(i, 3), part(k, 1))));
  };
  const Array y = op.graph().reduce(x.type(), joined({x.dim(0), groups, filters.dim(1)}, output),
                                    Reduction::sum, part(weight.shape(), 1), term);
  return with_bias(op, reshape(y, joined({x.dim(0), weight.dim(0)}, output)));
}

Slides transposed_slides(const Op& op, const Array& x, const Array& weight, std::int64_t channels) {
  const std::string_view pad_type = pad_type_of(op);
  const bool same = pad_type.starts_with("same");
  const Shape stated =
      op.has("output_shape") ? op.integers("output_shape", x.rank(), {}, 1) : Shape{};
  if (!stated.empty() && (stated[0] != x.dim(0) || stated[1] != channels)) {
    refuse("output_shape {} must start with {} and {}", format_shape(stated), x.dim(0), channels);
  }
  Slides slides = read_slides(op, x, part(weight.shape(), 2));
  std::size_t axis = 2;
  for (Slide& s : slides) {
    s.output = same ? volume({s.input, s.stride}) : s.span(s.input) - s.before - s.after;
    if (!stated.empty()) s.output = stated[axis++];
    if (s.output < 1) refuse("the padding leaves nothing of the result");
    if (same) s.share_padding(s.span(s.input) - s.output, pad_type);
  }
  return slides;
}

/// One matrix product gives each input's share for each tap; the shares are then added in place.
Produced conv_transpose(const Op& op) {
  Graph& graph = op.graph();
  const Array x = spatial_input(op);
  const Array weight = op.floats("weight");
  expect_rank("weight", weight, x.rank(), x.rank());
  if (x.dim(1) != weight.dim(0)) {
    refuse("x has {} channels, but weight {} takes {}", x.dim(1), format_shape(weight.shape()),
           weight.dim(0));
  }
  const std::int64_t groups = op.positive("groups", 1);
  const std::int64_t channels = volume({weight.dim(1), groups});
  const Slides slides = transposed_slides(op, x, weight, channels);

  const Shape places = each(slides, &Slide::input);
  const Array input = in_groups(reshape(x, {x.dim(0), x.dim(1), volume(places)}), 1, groups);
  const Array taps =
      in_groups(reshape(weight, {weight.dim(0), volume(part(weight.shape(), 1))}), 0, groups);
  const Shape batch{x.dim(0), channels};
  const Array shares = reshape(matmul(taps, input, true, false),
                               joined(joined(batch, each(slides, &Slide::kernel)), places));
  Shape full = batch;
  for (const Slide& s : slides) full.push_back(std::max(s.span(s.input), s.before + s.output));
  const Array sums = graph.update(
      filled(graph, x.type(), full, 0), shares.shape(), [&](const Index& i, const Array& so_far) {
        const std::size_t end = 2 + slides.size();
        const Index to = joined(part(i, 0, 2), under_kernel(slides, part(i, end), part(i, 2, end)));
        return Write{to, so_far(to) + shares(i)};
      });
  return with_bias(
      op, graph.compute(x.type(), joined(batch, each(slides, &Slide::output)), [&](Index i) {
        for (std::size_t d = 0; d < slides.size(); ++d) i[d + 2] = i[d + 2] + slides[d].before;
        return sums(i);
      }));
}

Slides pool_slides(const Op& op, const Array& x) {
  return forward_slides(op, x, op.integers("kernel_sizes", x.rank() - 2, {}, 1));
}

Array pool(const Array& x, const Slides& slides, Reduction reduction) {
  const Array input = padded_input(x, slides, identity_of(reduction, x.type()), 1);
  const Shape shape = joined(part(x.shape(), 0, 2), each(slides, &Slide::output));
  return x.graph().reduce(
      x.type(), shape, reduction, each(slides, &Slide::kernel),
      [&](const Index& i, const Index& k) {
        return input(joined(part(i, 0, 2), under_kernel(slides, part(i, 2), k)));
      });
}

Produced avg_pool(const Op& op) {
  const Array x = spatial_input(op);
  const Slides slides = pool_slides(op, x);
  const Array sums = pool(x, slides, Reduction::sum);
  const bool excluded = op.flag("exclude_padding_from_average");
  // Unlike PyTorch, Core ML counts as padding what hangs over the edge with ceil_mode.
  return op.graph().compute(x.type(), sums.shape(), [&](const Index& i) {
    Scalar count = 1;
    std::size_t axis = 2;
    for (const Slide& s : slides) {
      const Scalar start = i[axis++] * s.stride - s.before;
      const Scalar outside = max(-start, 0) + max(start + s.kernel - s.input, 0);
      count = count * (s.kernel - (excluded ? outside : 0));
    }
    return sums(i) / max(count, 1);
  });
}

Produced max_pool(const Op& op) {
  const Array x = spatial_input(op);
  return pool(x, pool_slides(op, x), Reduction::max);
}

Produced l2_pool(const Op& op) {
  const Array squares = map(spatial_input(op), [](const Scalar& x) { return x * x; });
  return map(pool(squares, pool_slides(op, squares), Reduction::sum), ir::sqrt);
}

constexpr std::string_view dimensions = "1 to 3 spatial dimensions.";

constexpr OpRow rows[] = {
    {"conv", "x weight bias? strides? pad_type? pad? dilations? groups?", conv, dimensions},
    {"conv_transpose", "x weight bias? strides? pad_type? pad? dilations? groups? output_shape?",
     conv_transpose, dimensions},
    {"avg_pool", "x kernel_sizes strides? pad_type? pad? ceil_mode? exclude_padding_from_average?",
     avg_pool, "1 to 3 spatial dimensions. What `ceil_mode` adds counts as padding."},
    {"l2_pool", "x kernel_sizes strides? pad_type? pad? ceil_mode?", l2_pool, dimensions},
    {"max_pool", "x kernel_sizes strides? pad_type? pad? ceil_mode?", max_pool, dimensions},
};

}  // namespace

OpRows convolution_ops() { return rows; }

}  // namespace wattlab::mil
