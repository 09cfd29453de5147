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
    if constexpr (std::is_arithmetic_v<decltype(element(i))>) {
      if (type == ElementType::f32) {
        const auto value = static_cast<float>(element(i));
        std::memcpy(to + i * sizeof value, &value, sizeof value);
        continue;
      }
    }
    store_element(type, to + i * width, element(i));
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

/// The value of a float type nearest to `value`, or with `step` the next one up (1) or down (-1).
double representable(ElementType type, double value, int step = 0) {
  std::uint64_t bits = 0;
  const auto bytes = std::as_writable_bytes(std::span(&bits, 1));
  store_element(type, bytes.data(), value);
  const std::uint64_t sign = std::uint64_t{1} << (8 * size_of(type) - 1);
  if (step != 0 && (bits & ~sign) == 0) bits = step < 0 ? sign : 0;
  bits += (bits & sign) != 0 ? -step : step;
  return to_double(load_element(type, bytes.data()));
}

/// From 0 up to 1. The engine's sequence is fixed by the standard; a distribution's is not.
double next_fraction(std::mt19937_64& engine) {
  return static_cast<double>(engine() >> 11) * 0x1p-53;
}

/// False if the type has no value from `low` up to `high`.
bool fill_random_floats(Tensor& tensor, double low, double high, std::mt19937_64& engine) {
  const ElementType type = tensor.type();
  if (!std::isfinite(low) || !std::isfinite(high) || !fits(high, type)) return false;
  // Rounding to the type must not carry a value across an end of the range.
  const double least = representable(type, low, representable(type, low) < low ? 1 : 0);
  const double most = representable(type, high, representable(type, high) >= high ? -1 : 0);
  if (least > most) return false;
  // The width of the widest range of f64 overflows, and half of it does not.
  const double scale = std::isfinite(high - low) ? 1 : 2;
  const double start = low / scale;
  const double width = high / scale - start;
  fill(tensor, [&](std::size_t) {
    return std::clamp(scale * (start + width * next_fraction(engine)), least, most);
  });
  return true;
}

bool fill_random_integers(Tensor& tensor, Number low, Number high, std::mt19937_64& engine) {
  using Wide = __int128_t;
  const auto ceiling = [](auto number) {
    if constexpr (std::is_integral_v<decltype(number)>) {
      return Wide{number};
    } else {
      return static_cast<Wide>(std::ceil(std::clamp(number, -0x1p65, 0x1p65)));
    }
  };
  const auto narrow = [](Wide value) {
    return value < 0 ? Number(static_cast<std::int64_t>(value))
                     : Number(static_cast<std::uint64_t>(value));
  };
  if (std::isnan(to_double(high))) return false;
  const Wide least = std::visit(ceiling, low);
  const Wide most = std::visit(ceiling, high) - 1;
  if (least > most || most > UINT64_MAX || !fits(narrow(most), tensor.type())) return false;
  const double start = to_double(low);
  const double width = to_double(high) - start;
  if (std::max(std::abs(start), std::abs(to_double(high))) <= 0x1p53) {
    const auto last = static_cast<double>(most);
    fill(tensor, [&](std::size_t) {
      return std::min(std::floor(start + width * next_fraction(engine)), last);
    });
  } else {
    // Here a double does not hold every integer.
    fill(tensor, [&](std::size_t) {
      return narrow(least + ((most - least + 1) * static_cast<Wide>(engine() >> 11) >> 53));
    });
  }
  return true;
}

Status fill_random(Tensor& tensor, const Content& content, const Params& params,
                   std::uint64_t seed) {
  const ElementType type = tensor.type();
  Number low = is_float(type) ? -1.0 : 0.0;
  Number high = is_float(type) ? 1.0 : (type == ElementType::boolean ? 2.0 : 100.0);
  if (content.numbers.size() == 2) {
    low = TRY(evaluate_as(type, content.numbers[0], params));
    high = TRY(evaluate(content.numbers[1], params, Division::exact));
  }
  std::mt19937_64 engine(seed);
  if (is_float(type) ? fill_random_floats(tensor, to_double(low), to_double(high), engine)
                     : fill_random_integers(tensor, low, high, engine)) {
    return {};
  }
  return fail(content.numbers.back().location,
              "the range from {} to {} is empty or too wide for {}", wattlab::to_string(low),
              wattlab::to_string(high), to_string(type));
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
  for (const auto* specs : {&experiment.arguments, &experiment.globals, &experiment.results}) {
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
