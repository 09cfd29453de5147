#include "core/experiment/content.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/base/text.h"
#include "core/experiment/substitution.h"
#include "core/experiment/twister.h"
#include "core/tensor/doubles.h"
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

using Reader = LazyTensor::Reader;

/// `make` gives the next values each time that it is called.
template <typename Make>
Reader from_doubles(ElementType type, Make make) {
  return [type, make](std::span<std::byte> into) mutable {
    std::array<double, 1024> buffer{};
    while (!into.empty()) {
      const auto values =
          std::span(buffer).first(std::min(buffer.size(), into.size() / size_of(type)));
      make(values);
      store_doubles(type, into.data(), values);
      into = into.subspan(values.size() * size_of(type));
    }
    return Status();
  };
}

Reader counting(ElementType type) {
  return from_doubles(type, [next = std::int64_t{0}](std::span<double> values) mutable {
    for (double& value : values) value = static_cast<double>(next++);
  });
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

/// Null if the type has no value from `low` up to `high`.
Reader random_floats(ElementType type, double low, double high, Twister twister) {
  if (!std::isfinite(low) || !std::isfinite(high) || !fits(high, type)) return nullptr;
  // Rounding to the type must not carry a value across an end of the range.
  const double least = representable(type, low, representable(type, low) < low ? 1 : 0);
  const double most = representable(type, high, representable(type, high) >= high ? -1 : 0);
  if (least > most) return nullptr;
  // The width of the widest range of f64 overflows, and half of it does not.
  const double scale = std::isfinite(high - low) ? 1 : 2;
  const double start = low / scale;
  const double width = high / scale - start;
  return from_doubles(type, [=](std::span<double> values) mutable {
    twister.draw_fractions(values);
    std::ranges::transform(values, values.begin(),
                           [scale, start, width, least, most](double fraction) {
                             return std::clamp(scale * (start + width * fraction), least, most);
                           });
  });
}

/// Of a value within ±2⁶³. Without SSE4.1, std::floor is a call that costs more than the draw.
double floor_of(double value) {
  const auto whole = static_cast<double>(static_cast<std::int64_t>(value));
  return whole - static_cast<double>(whole > value);
}

Reader random_integers(ElementType type, Number low, Number high, Twister twister) {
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
  if (std::isnan(to_double(high))) return nullptr;
  const Wide least = std::visit(ceiling, low);
  const Wide most = std::visit(ceiling, high) - 1;
  if (least > most || most > UINT64_MAX || !fits(narrow(most), type)) return nullptr;
  const double start = to_double(low);
  const double width = to_double(high) - start;
  if (std::max(std::abs(start), std::abs(to_double(high))) <= 0x1p53) {
    const auto last = static_cast<double>(most);
    return from_doubles(type, [=](std::span<double> values) mutable {
      twister.draw_fractions(values);
      for (double& value : values) value = std::min(floor_of(start + width * value), last);
    });
  }
  // Here a double does not hold every integer.
  return [=](std::span<std::byte> into) mutable {
    for (std::size_t done = 0; done < into.size(); done += size_of(type)) {
      double fraction = 0;
      twister.draw_fractions({&fraction, 1});
      const Wide draw = static_cast<std::int64_t>(fraction * 0x1p53);
      store_element(type, &into[done], narrow(least + ((most - least + 1) * draw >> 53)));
    }
    return Status();
  };
}

Result<Reader> random_values(ElementType type, const Content& content, const Params& params,
                             std::uint64_t seed) {
  Number low = is_float(type) ? -1.0 : 0.0;
  Number high = is_float(type) ? 1.0 : (type == ElementType::boolean ? 2.0 : 100.0);
  if (content.numbers.size() == 2) {
    low = TRY(evaluate_as(type, content.numbers[0], params));
    high = TRY(evaluate(content.numbers[1], params, Division::exact));
  }
  Reader reader = is_float(type)
                      ? random_floats(type, to_double(low), to_double(high), Twister(seed))
                      : random_integers(type, low, high, Twister(seed));
  if (reader) return reader;
  return fail(content.numbers.back().location,
              "the range from {} to {} is empty or too wide for {}", wattlab::to_string(low),
              wattlab::to_string(high), to_string(type));
}

Result<LazyTensor> listed_values(const Content& content, ElementType type, const Shape& shape,
                                 const Params& params) {
  if (content.numbers.size() == 1) {
    const Expression& only = content.numbers.front();
    const auto value = evaluate_as(type, only, params);
    const std::string hint =
        value || params.contains(only.text) ? "" : did_you_mean(only.text, fill_names);
    if (!hint.empty()) return fail(only.location, "'{}' is not a fill{}", only.text, hint);
    return LazyTensor::repeating(TRY(value), type, shape);
  }
  Tensor tensor = TRY(Tensor::zeros(type, shape));
  if (content.numbers.size() != tensor.size()) {
    return fail(content.location, "there are {}, but {} holds {}",
                counted(content.numbers.size(), "value"),
                format_type(tensor.type(), tensor.shape()), tensor.size());
  }
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    tensor.set(i, TRY(evaluate_as(tensor.type(), content.numbers[i], params)));
  }
  return LazyTensor::of(tensor);
}

/// Whole for integers, so that it divides and shifts as they do.
ParamValue sum_of(const Tensor& tensor) {
  double sum = 0;
  std::array<double, 1024> buffer{};
  for (std::size_t first = 0; first < tensor.size(); first += buffer.size()) {
    const auto values = std::span(buffer).first(std::min(buffer.size(), tensor.size() - first));
    load_doubles(tensor.type(), &tensor.bytes()[first * size_of(tensor.type())], values);
    sum = std::accumulate(values.begin(), values.end(), sum);
  }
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

Result<LazyTensor> generate_lazily(const Content& content, ElementType type, const Shape& shape,
                                   const Params& params, std::uint64_t default_seed) {
  TRY(byte_size(type, shape));
  switch (content.kind) {
    case ContentKind::zeros:
    case ContentKind::unstated:
      return LazyTensor::repeating(0.0, type, shape);
    case ContentKind::ones:
      return LazyTensor::repeating(1.0, type, shape);
    case ContentKind::iota:
      return LazyTensor{type, shape, counting(type)};
    case ContentKind::random:
      return LazyTensor{
          type, shape,
          TRY(random_values(type, content, params, content.seed.value_or(default_seed)))};
    default:
      return listed_values(content, type, shape, params);
  }
}

Result<Tensor> generate(const Content& content, ElementType type, const Shape& shape,
                        const Params& params, std::uint64_t default_seed) {
  // Zeros that are never written take no memory.
  if (content.kind == ContentKind::zeros || content.kind == ContentKind::unstated) {
    return Tensor::zeros(type, shape);
  }
  return TRY(generate_lazily(content, type, shape, params, default_seed)).collect();
}

bool is_picture(const fs::path& file) {
  const std::string extension = to_lower(file.extension().string());
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

Result<Tensor> load_content_file(const Content& content, const Params& params) {
  return at(content.location, TRY(open_content_file(content, params)).collect());
}

Result<LazyTensor> open_content_file(const Content& content, const Params& params) {
  const std::string path = TRY(substitute(content.text, content.location, params));
  if (path.empty()) return fail(content.location, "the name of an .npy file is needed here");
  if (std::error_code ignored; !fs::path(path).has_extension() && !fs::exists(path, ignored)) {
    return fail(content.location,
                "{}: cannot read the file: there is none. If it is meant as an expression, put it "
                "in brackets, as in expect = [\"n / 2\"]",
                path);
  }
  if (is_picture(path)) {
    return fail(content.location,
                "{}: only the window reads a picture, for a model's image input; here, give its "
                "pixels as an .npy file",
                path);
  }
  auto tensor = open_npy(path);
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
