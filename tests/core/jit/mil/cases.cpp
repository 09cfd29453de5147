#include "tests/core/jit/mil/cases.h"

#include <fmt/ranges.h>

#include "core/base/text.h"
#include "core/mil/type.h"
#include "tests/support/support.h"

namespace wattlab::testing {
namespace {

/// Splits at the commas that no bracket or quote encloses.
std::vector<std::string_view> items(std::string_view text) {
  std::vector<std::string_view> found;
  int depth = 0;
  bool quoted = false;
  std::size_t start = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    quoted ^= text[i] == '\'';
    if (std::string_view("([{").find(text[i]) != std::string_view::npos) ++depth;
    if (std::string_view(")]}").find(text[i]) != std::string_view::npos) --depth;
    if (text[i] != ',' || depth > 0 || quoted) continue;
    found.push_back(trim(text.substr(start, i - start)));
    start = i + 1;
  }
  if (start < text.size()) found.push_back(trim(text.substr(start)));
  return found;
}

std::string_view between(std::string_view text, char open, char close) {
  const std::size_t start = text.find(open);
  if (start == std::string_view::npos) return {};
  return text.substr(start + 1, text.rfind(close) - start - 1);
}

double number(std::string_view text) {
  return text == "true" ? 1 : text == "false" ? 0 : std::stod(std::string(text));
}

struct Written {
  std::string element;
  Shape shape;
  std::vector<double> values;

  std::string type() const { return fmt::format("tensor<{}, {}>", element, format_shape(shape)); }
  Tensor tensor() const {
    return tensor_of(*mil::element_type(*mil::parse_data_type(element)), shape, values);
  }
  std::string literal() const {
    std::vector<std::string> texts;
    texts.reserve(values.size());
    for (const double value : values) {
      texts.push_back(element == "bool" ? fmt::to_string(value != 0) : fmt::to_string(value));
    }
    return fmt::format(fmt::runtime(shape.empty() ? "{}({})" : "{}([{}])"), type(),
                       fmt::join(texts, ", "));
  }
};

/// A bare number, or a list of them.
Written read_bare(std::string_view text) {
  const auto has = [&](const char* part) { return text.find(part) != std::string_view::npos; };
  Written written{has("true") || has("false") ? "bool" : has(".") ? "fp32" : "int32"};
  const bool list = text.starts_with('[');
  for (const auto item : items(list ? between(text, '[', ']') : text)) {
    written.values.push_back(number(item));
  }
  if (list) written.shape = {std::ssize(written.values)};
  return written;
}

Written read_tensor(std::string_view text) {
  const std::size_t name_end = text.find_first_of("[{");
  if (name_end == 0 || name_end == std::string_view::npos) return read_bare(text);
  const std::string name(text.substr(0, name_end));
  Written written{name == "f"   ? "fp32"
                  : name == "h" ? "fp16"
                  : name == "i" ? "int32"
                  : name == "b" ? "bool"
                                : name};
  std::int64_t count = 1;
  for (const auto item : items(between(text, '[', ']'))) {
    count *= written.shape.emplace_back(parse_integer<std::int64_t>(item).value());
  }
  const std::string_view values = between(text, '{', '}');
  if (values.empty() || values == "...") {
    for (std::int64_t k = 0; k < count; ++k) {
      written.values.push_back(values.empty() ? ((7 * k + 3) % 23 - 11) / 8.0 : k);
    }
  } else {
    for (const auto item : items(values)) written.values.push_back(number(item));
  }
  return written;
}

}  // namespace

void CaseProgram::add(std::string_view line, bool open_shapes) {
  const auto operand = [&](std::string_view text) {
    if (text.starts_with('\'')) return fmt::format("string(\"{}\")", between(text, '\'', '\''));
    if (!text.starts_with('@')) return read_tensor(text).literal();
    const Written written = read_tensor(text.substr(1));
    std::string name = fmt::format("x{}", arguments_.size());
    parameters_.push_back(written.type() + " " + name);
    arguments_.push_back({name, Passing::tensor, written.tensor()});
    return name;
  };
  const std::size_t arrow = line.find(") -> ") + 1;
  std::vector<std::string> inputs;
  for (const std::string_view input : items(between(line.substr(0, arrow), '(', ')'))) {
    const std::string_view value = input.substr(input.find('=') + 1);
    std::vector<std::string> operands;
    for (const auto item : items(value.starts_with('(') ? between(value, '(', ')') : value)) {
      operands.push_back(operand(item));
    }
    inputs.push_back(
        fmt::format("{} = ({})", input.substr(0, input.find('=')), fmt::join(operands, ", ")));
  }
  std::vector<std::string> outputs;
  for (const std::string_view output : items(line.substr(arrow + 4))) {
    const Written written = read_tensor(output);
    results_.push_back(fmt::format("y{}", results_.size()));
    Written declared = written;
    if (open_shapes) std::ranges::fill(declared.shape, dynamic_size);
    outputs.push_back(declared.type() + " " + results_.back());
    expectations_.push_back({std::string(line), written.tensor()});
  }
  operations_ += fmt::format("    {} = {}({});\n", fmt::join(outputs, ", "),
                             line.substr(0, line.find('(')), fmt::join(inputs, ", "));
}

std::string CaseProgram::text() const {
  return fmt::format("program(1.3) {{\n  func main<ios18>({}) {{\n{}  }} -> ({});\n}}\n",
                     fmt::join(parameters_, ", "), operations_, fmt::join(results_, ", "));
}

std::string mutated(const std::string& line, std::minstd_rand& engine) {
  const auto pick = [&](const auto& all) { return all[engine() % all.size()]; };
  const std::string_view call = std::string_view(line).substr(0, line.find(") -> ") + 1);
  const std::string_view input = pick(items(between(call, '(', ')')));
  std::string_view part = input.substr(input.find('=') + 1);
  std::string_view odd =
      pick(items("0, -1, 1.5, true, 'x', [], [1], [0,0], @i[2]{9,-9}, @f{1}, @f[0], "
                 "@f[2,0], @f[1,1,0], @f[1,1,1,1], @f[1,2,0,2], f[1,2,1,2,1,2], @b[1]{1}"));
  const bool is_bare = part.find_first_not_of("[]-,0123456789") == std::string_view::npos;
  const bool has_shape = part.starts_with("@f[") && part.ends_with(']');
  if ((is_bare || has_shape) && engine() % 4 != 0) {
    part = pick(items(part.ends_with(']') ? between(part, '[', ']') : part));
    odd = pick(
        items(has_shape ? "0, 1, 2, 5" : "0, 1, 2, 3, 5, -1, -2, -7, 2147483647, -2147483648"));
  }
  return std::string(line).replace(part.data() - line.data(), part.size(), odd);
}

std::vector<std::string> case_lines(const fs::path& file) {
  const std::string text =
      read_source(project_file("tests/core/jit/mil/cases") / file).value().text;
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.empty() && !line.starts_with('#')) lines.emplace_back(line);
  }
  return lines;
}

}  // namespace wattlab::testing
