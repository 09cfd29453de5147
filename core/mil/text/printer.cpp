#include <charconv>
#include <cmath>

#include "core/mil/print.h"

namespace wattlab::mil {
namespace {

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n' || c == '\r') quoted += '\\';
    quoted += c == '\n' ? 'n' : c == '\r' ? 'r' : c;
  }
  return quoted + '"';
}

/// As C's `%a`, which is exact.
std::string hexadecimal(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value < 0 ? "-inf" : "inf";
  char digits[32];
  const char* end =
      std::to_chars(digits, std::end(digits), std::abs(value), std::chars_format::hex).ptr;
  return fmt::format("{}0x{}", std::signbit(value) ? "-" : "",
                     std::string_view(digits, end - digits));
}

enum class Floats { exact, readable };

std::string element_text(const Value& value, std::size_t index, Floats floats) {
  if (value.type.element == DataType::string) return quote(value.strings.at(index));
  const Number number = value.numbers.at(index);
  if (value.type.element == DataType::boolean) return to_double(number) != 0 ? "true" : "false";
  if (floats == Floats::exact && is_float(value.numbers.type())) {
    return hexadecimal(to_double(number));
  }
  return format_element(number, value.numbers.type());
}

class Printer {
 public:
  explicit Printer(std::string_view version) : scalars_as_tensors_(version == "1.0") {}

  std::string print(const Operation& statement) && {
    operation(statement, 0);
    text_.pop_back();
    return std::move(text_);
  }

  std::string print(const Program& program) && {
    text_ = fmt::format("program({})\n", program.version);
    attributes(program.attributes);
    text_ += program.attributes.empty() ? "{\n" : "\n{\n";
    for (const Function& each : program.functions) function(each);
    text_ += "}\n";
    return std::move(text_);
  }

 private:
  template <typename Items, typename Print>
  void list(std::string_view open, const Items& items, std::string_view close, const Print& print) {
    text_ += open;
    const char* separator = "";
    for (const auto& item : items) {
      text_ += std::exchange(separator, ", ");
      print(item);
    }
    text_ += close;
  }

  void function(const Function& function) {
    text_ += "    func " + function.name;
    if (!function.opset.empty()) text_ += "<" + function.opset + ">";
    variables("(", function.parameters, ") ");
    attributes(function.attributes);
    if (!function.attributes.empty()) text_ += ' ';
    body(function.body, 4);
    text_ += ";\n";
  }

  void body(const Block& block, std::size_t indent) {
    text_ += "{\n";
    for (const Operation& each : block.operations) operation(each, indent + 4);
    text_.append(indent, ' ');
    list("} -> (", block.results, ")", [this](const Operand& result) { text_ += result.name; });
  }

  void operation(const Operation& operation, std::size_t indent) {
    text_.append(indent, ' ');
    if (!operation.outputs.empty()) variables("", operation.outputs, " = ");
    text_ += operation.kind;
    if (!operation.opset.empty()) text_ += "<" + operation.opset + ">";
    list("(", operation.inputs, ")", [this](const Input& each) { input(each); });
    attributes(operation.attributes);
    for (const Block& block : operation.blocks) {
      text_ += "\n" + std::string(indent + 4, ' ') + block.name;
      variables("(", block.parameters, ") ");
      body(block, indent + 4);
    }
    text_ += ";\n";
  }

  void input(const Input& input) {
    text_ += input.name + " = ";
    const bool one = input.operands.size() == 1;
    list(one ? "" : "(", input.operands, one ? "" : ")", [this](const Operand& operand) {
      if (operand.literal) literal(*operand.literal);
      text_ += operand.name;
    });
  }

  void variables(std::string_view open, const std::vector<Variable>& all, std::string_view close) {
    list(open, all, close, [this](const Variable& variable) {
      type(variable.type);
      text_ += " " + variable.name;
    });
  }

  void attributes(const Attributes& all) {
    if (all.empty()) return;
    list("[", all, "]", [this](const Attribute& attribute) {
      text_ += attribute.name + " = ";
      literal(attribute.value);
    });
  }

  void type(const Type& printed) {
    const auto part = [this](const Type& each) { type(each); };
    if (printed.kind == TypeKind::tuple) return list("tuple<", printed.parts, ">", part);
    if (printed.kind == TypeKind::dictionary) return list("dict<", printed.parts, ">", part);
    if (printed.kind == TypeKind::list) {
      const std::int64_t length = printed.shape.at(0);
      return list("list<", printed.parts, length < 0 ? ", ?>" : fmt::format(", {}>", length), part);
    }
    const std::string text = to_string(printed);
    const bool scalar = text == to_string(printed.element);
    text_ += scalar && scalars_as_tensors_ ? fmt::format("tensor<{}, []>", text) : text;
  }

  void literal(const Value& value) {
    type(value.type);
    text_ += '(';
    contents(value);
    text_ += ')';
  }

  void contents(const Value& value) {
    const auto item = [this](const Value& each) { contents(each); };
    if (value.blob) return blob(*value.blob);
    if (value.type.kind == TypeKind::list) return list("[", value.items, "]", item);
    if (value.type.kind == TypeKind::tuple) return list("(", value.items, ")", item);
    if (value.type.kind == TypeKind::dictionary) return dictionary(value);
    std::size_t next = 0;
    if (value.type.element_count() == 0) {
      text_ += "[]";
    } else {
      elements(value, 0, next);
    }
  }

  void dictionary(const Value& value) {
    text_ += '{';
    for (std::size_t index = 0; index + 1 < value.items.size(); index += 2) {
      if (index > 0) text_ += ", ";
      list("{", std::span(value.items).subspan(index, 2), "}",
           [this](const Value& each) { contents(each); });
    }
    text_ += '}';
  }

  void blob(const BlobReference& reference) {
    text_ += "BLOBFILE(path = ";
    literal({.type = {.element = DataType::string}, .strings = {reference.path}});
    text_ += ", offset = ";
    type({.element = DataType::uint64});
    text_ += fmt::format("({}))", reference.offset);
  }

  void elements(const Value& value, std::size_t axis, std::size_t& next) {
    if (axis == value.type.shape.size()) {
      text_ += element_text(value, next++, Floats::exact);
      return;
    }
    text_ += '[';
    for (std::int64_t index = 0; index < value.type.shape[axis]; ++index) {
      if (index > 0) text_ += ", ";
      elements(value, axis + 1, next);
    }
    text_ += ']';
  }

  std::string text_;
  bool scalars_as_tensors_;
};

}  // namespace

std::string print_program(const Program& program) {
  return Printer(program.version).print(program);
}

std::string print_operation(const Operation& operation, std::string_view version) {
  return Printer(version).print(operation);
}

std::string summarize(const Value& value) {
  constexpr std::size_t most = 8;
  if (value.blob) {
    return fmt::format("{} at {}", fs::path(value.blob->path).filename().string(),
                       value.blob->offset);
  }
  const bool tensor = value.type.kind == TypeKind::tensor;
  if (tensor && value.type.shape.empty()) return element_text(value, 0, Floats::readable);
  const std::size_t count = tensor ? value.type.element_count().value_or(0) : value.items.size();
  std::string text;
  for (std::size_t index = 0; index < std::min(count, most); ++index) {
    if (index > 0) text += ", ";
    text += tensor ? element_text(value, index, Floats::readable) : summarize(value.items[index]);
  }
  return "[" + text + (count > most ? ", …]" : "]");
}

}  // namespace wattlab::mil
