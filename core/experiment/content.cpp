#include "core/experiment/content.h"

#include <algorithm>
#include <cstring>
#include <random>

#include "core/base/text.h"
#include "core/experiment/substitution.h"
#include "core/tensor/npy.h"

namespace wattlab::lab {
namespace {

Result<Number> evaluate_as(ElementType type, const Expression& expression, const Params& params) {
  const Number number =
      TRY(evaluate(expression, params, is_float(type) ? Division::exact : Division::truncating));
  if (!fits(number, type)) {
    return fail(expression.location, "{} does not fit in {}", wattlab::to_string(number),
                to_string(type));
  }
  return number;
}

template <typename Generator>
void fill(Tensor& tensor, Generator element) {
  const ElementType type = tensor.type();
  const std::size_t width = size_of(type);
  std::byte* to = tensor.mutable_bytes().data();
  for (std::size_t i = 0, count = tensor.size(); i < count; ++i) {
    // The usual type is spared a call, which costs more than making the value.
    if (type == ElementType::f32) {
      const auto value = static_cast<float>(element(i));
      std::memcpy(to + i * sizeof value, &value, sizeof value);
    } else {
      store_element(type, to + i * width, element(i));
    }
  }
}

void fill_with(Tensor& tensor, Number value) {
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  if (bytes.empty()) return;
  store_element(tensor.type(), bytes.data(), value);
  for (std::size_t done = size_of(tensor.type()); done < bytes.size(); done *= 2) {
    std::memcpy(&bytes[done], bytes.data(), std::min(done, bytes.size() - done));
  }
}

Status fill_random(Tensor& tensor, const Content& content, const Params& params,
                   std::uint64_t seed) {
  const bool real = is_float(tensor.type());
  double low = real ? -1 : 0;
  double high = real ? 1 : (tensor.type() == ElementType::boolean ? 2 : 100);
  if (content.numbers.size() == 2) {
    low = to_double(TRY(evaluate_as(tensor.type(), content.numbers[0], params)));
    high = to_double(TRY(evaluate(content.numbers[1], params, Division::exact)));
    if (!(low < high) || !fits(real ? high : std::ceil(high) - 1, tensor.type())) {
      return fail(content.numbers[1].location,
                  "the range from {} to {} is empty or too wide for {}", low, high,
                  to_string(tensor.type()));
    }
  }
  // The engine's sequence is fixed by the standard; a distribution's is not.
  std::mt19937_64 engine(seed);
  fill(tensor, [&](std::size_t) {
    const double value = low + (high - low) * (static_cast<double>(engine() >> 11) * 0x1p-53);
    return real ? value : std::floor(value);
  });
  return {};
}

Status fill_values(Tensor& tensor, const Content& content, const Params& params) {
  if (content.numbers.size() == 1) {
    const Expression& only = content.numbers.front();
    const auto value = evaluate_as(tensor.type(), only, params);
    const std::string hint =
        value || params.contains(only.text) ? "" : did_you_mean(only.text, fill_names);
    if (!hint.empty()) return fail(only.location, "'{}' is not a fill{}", only.text, hint);
    fill_with(tensor, TRY(value));
    return {};
  }
  if (content.numbers.size() != tensor.size()) {
    return fail(content.location, "there are {}, but {} holds {}",
                counted(content.numbers.size(), "value"),
                format_type(tensor.type(), tensor.shape()), tensor.size());
  }
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    tensor.set(i, TRY(evaluate_as(tensor.type(), content.numbers[i], params)));
  }
  return {};
}

/// Whole for integers, so that it divides and shifts as they do.
ParamValue sum_of(const Tensor& tensor) {
  double sum = 0;
  for (std::size_t i = 0, count = tensor.size(); i < count; ++i) sum += to_double(tensor.at(i));
  if (is_float(tensor.type()) || std::abs(sum) > 0x1p53) return sum;
  return static_cast<std::int64_t>(sum);
}

/// The text of each expectation that may hold a `sum(x)`.
std::string expectations_with_sums(const Experiment& experiment) {
  std::string texts;
  for (const auto* specs : {&experiment.arguments, &experiment.results}) {
    for (const ValueSpec& spec : *specs) {
      if (!spec.expect) continue;
      for (const Expression& number : spec.expect->numbers) {
        if (number.text.find("sum") != std::string::npos) texts += number.text;
      }
    }
  }
  std::erase_if(texts, [](unsigned char c) { return c <= ' '; });
  return texts;
}

}  // namespace

Params params_with_sums(const Experiment& experiment, std::span<const Argument> arguments) {
  Params params = experiment.params;
  const std::string wanted = expectations_with_sums(experiment);
  for (const Argument& argument : arguments) {
    const std::string name = fmt::format("sum({})", argument.name);
    if (wanted.find(name) != std::string::npos) params[name] = sum_of(argument.data);
  }
  return params;
}

Result<Shape> evaluate_shape(const Expressions& sizes, const Params& params) {
  Shape shape;
  for (const Expression& size : sizes) shape.push_back(TRY(evaluate_integer(size, params)));
  return shape;
}

Result<Tensor> generate(const Content& content, ElementType type, const Shape& shape,
                        const Params& params, std::uint64_t default_seed) {
  Tensor tensor = TRY(Tensor::zeros(type, shape));
  switch (content.kind) {
    case ContentKind::zeros:
    case ContentKind::unstated:
      break;
    case ContentKind::ones:
      fill_with(tensor, 1.0);
      break;
    case ContentKind::iota:
      fill(tensor, [](std::uint64_t index) { return index; });
      break;
    case ContentKind::random:
      TRY(fill_random(tensor, content, params, content.seed.value_or(default_seed)));
      break;
    default:
      TRY(fill_values(tensor, content, params));
  }
  return tensor;
}

Result<Tensor> load_content_file(const Content& content, const Params& params) {
  const std::string path = TRY(substitute(content.text, content.location, params));
  if (path.empty()) return fail(content.location, "the name of an .npy file is needed here");
  if (std::error_code ignored; !fs::path(path).has_extension() && !fs::exists(path, ignored)) {
    return fail(content.location,
                "{}: cannot read the file: there is none. If it is meant as an expression, put it "
                "in brackets, as in expect = [\"n / 2\"]",
                path);
  }
  auto tensor = read_npy(path);
  if (!tensor) return fail(content.location, "{}: {}", path, tensor.error().message());
  return tensor;
}

Result<Tensor> decode_hex(const Content& content) {
  std::string digits = content.text;
  std::erase_if(digits, [](char c) { return c == ' ' || c == '_' || c == '\n'; });
  std::vector<std::byte> bytes;
  for (std::size_t i = 0; i < digits.size(); i += 2) {
    const std::string_view pair = std::string_view(digits).substr(i, 2);
    const auto byte = parse_integer<std::uint8_t>(pair, 16);
    if (!byte || pair.size() != 2) {
      return fail(content.location, "bytes are pairs of hexadecimal digits, and '{}' is not one",
                  pair);
    }
    bytes.push_back(std::byte{*byte});
  }
  return Tensor::copy_of(ElementType::u8, {std::ssize(bytes)}, bytes);
}

}  // namespace wattlab::lab
