#include "core/mil/text/literals.h"

#include "core/base/text.h"

namespace wattlab::mil {
namespace {

std::optional<Number> parse_number(std::string_view text, bool floating) {
  if (text == "true" || text == "false") return Number(std::int64_t{text == "true"});
  if (!floating) {
    if (const auto value = parse_integer<std::int64_t>(text)) return *value;
    if (const auto value = parse_integer<std::uint64_t>(text)) return *value;
  }
  return parse_double(text);
}

bool in_range(Number number, DataType type) {
  const ElementType held_as = *element_type(type);
  // A float that is too large becomes infinite, as masks rely on.
  if (is_float(held_as)) return true;
  if (bit_width(type) >= 8) return fits(number, held_as);
  const double lowest = type == DataType::int4 ? -8 : 0;
  const double value = to_double(number);
  return fits(number, held_as) && value >= lowest && value < lowest + (1 << bit_width(type));
}

/// Reads the elements of a tensor literal: nested by dimension, or with inner dimensions flat.
class ElementReader {
 public:
  ElementReader(Tokens& tokens, Value& value) : tokens_(tokens), value_(value) {}

  Status read(int depth) {
    const Location location = tokens_.locate(tokens_.peek().position);
    const Type written = value_.type;
    if (tokens_.at("[")) {
      TRY(read_list(0, depth));
    } else if (!tokens_.at(")")) {
      TRY(read_element());
    }
    if (!written.ranked) value_.type = {.element = written.element, .shape = {count_}};
    if (value_.type.element_count() != static_cast<std::uint64_t>(count_)) {
      return fail(location, "the literal has {}, which is not the size of {}",
                  counted(count_, "element"), to_string(written));
    }
    if (const auto held_as = element_type(written.element)) {
      value_.numbers = TRY(at(location, Tensor::copy_of(*held_as, value_.type.shape, bytes_)));
    }
    return {};
  }

 private:
  Status read_list(std::size_t axis, int depth) {
    if (axis > max_rank) TRY(tokens_.admit(depth + static_cast<int>(axis)));
    const Position position = tokens_.take().position;
    const bool nested = tokens_.at("[");
    std::int64_t length = 0;
    TRY(tokens_.until("]", [&]() -> Status {
      ++length;
      if (!nested) return read_element();
      return tokens_.at("[") ? read_list(axis + 1, depth) : tokens_.unexpected("'['");
    }));
    Shape& shape = value_.type.shape;
    if (axis >= shape.size()) return {};
    if (shape[axis] == dynamic_size) shape[axis] = length;
    const bool whole_row = nested || axis + 1 == shape.size();
    if (whole_row && shape[axis] != length) {
      return fail(tokens_.locate(position), "this list has {}, but dimension {} of {} is {}",
                  counted(length, "item"), axis, to_string(value_.type), shape[axis]);
    }
    return {};
  }

  Status read_element() {
    ++count_;
    const DataType type = value_.type.element;
    const auto held_as = element_type(type);
    if (!held_as) {
      value_.strings.push_back(unquote(TRY(tokens_.expect(TokenKind::string, "a string")).text));
      return {};
    }
    const auto number = parse_number(tokens_.peek().text, is_float(*held_as));
    if (!number)
      return tokens_.unexpected(type == DataType::boolean ? "true or false" : "a number");
    const Token token = tokens_.take();
    if (!in_range(*number, type)) {
      return fail(tokens_.locate(token.position), "{} does not fit in {}", token.text,
                  to_string(type));
    }
    const std::size_t end = bytes_.size();
    bytes_.resize(end + size_of(*held_as));
    store_element(*held_as, &bytes_[end], *number);
    return {};
  }

  Tokens& tokens_;
  Value& value_;
  std::vector<std::byte> bytes_;
  std::int64_t count_ = 0;
};

bool at_typed_literal(const Tokens& tokens) {
  if (tokens.peek().kind != TokenKind::word || tokens.at("BLOBFILE")) return false;
  const std::string_view second = tokens.peek_second().text;
  return second == "(" || second == "<";
}

Result<BlobReference> parse_blob(Tokens& tokens, int depth) {
  const Location location = tokens.locate(tokens.take().position);
  std::optional<std::string> path;
  std::optional<std::uint64_t> offset;
  TRY(tokens.expect("("));
  TRY(tokens.until(")", [&]() -> Status {
    if (!tokens.at("path") && !tokens.at("offset")) return tokens.unexpected("'path' or 'offset'");
    const bool is_path = tokens.take().text == "path";
    TRY(tokens.expect("="));
    const Value value = TRY(parse_literal(tokens, depth + 1));
    if (is_path && value.strings.size() == 1) path = value.strings[0];
    if (!is_path && value.numbers.size() == 1) {
      offset = parse_integer<std::uint64_t>(wattlab::to_string(value.numbers.at(0)));
    }
    return {};
  }));
  if (!path || !offset) return fail(location, "BLOBFILE needs a path and an offset of 0 or more");
  return BlobReference{std::move(*path), *offset};
}

Result<Value> parse_contents(Tokens& tokens, Type type, int depth);

Status parse_item(Tokens& tokens, Value& holder, std::size_t part, int depth) {
  if (part >= holder.type.parts.size()) return tokens.unexpected("the end of the tuple");
  holder.items.push_back(TRY(at_typed_literal(tokens)
                                 ? parse_literal(tokens, depth + 1)
                                 : parse_contents(tokens, holder.type.parts[part], depth + 1)));
  return {};
}

Status parse_items(Tokens& tokens, Value& value, int depth) {
  if (tokens.at(")")) return {};
  if (value.type.kind == TypeKind::list) {
    TRY(tokens.expect("["));
    return tokens.until("]", [&] { return parse_item(tokens, value, 0, depth); });
  }
  if (value.type.kind == TypeKind::tuple) {
    TRY(tokens.expect("("));
    return tokens.until(")", [&] { return parse_item(tokens, value, value.items.size(), depth); });
  }
  TRY(tokens.expect("{"));
  return tokens.until("}", [&]() -> Status {
    TRY(tokens.expect("{"));
    TRY(parse_item(tokens, value, 0, depth));
    TRY(tokens.expect(","));
    TRY(parse_item(tokens, value, 1, depth));
    return tokens.expect("}");
  });
}

/// Each item holds a copy of its type, so the type's parts count against the limits too.
Status admit_type(Tokens& tokens, const Type& type, int depth) {
  TRY(tokens.admit(depth));
  for (const Type& part : type.parts) TRY(admit_type(tokens, part, depth));
  return {};
}

/// What stands between the parentheses of a literal of `type`.
Result<Value> parse_contents(Tokens& tokens, Type type, int depth) {
  TRY(admit_type(tokens, type, depth));
  Value value{.type = std::move(type)};
  if (value.type.kind == TypeKind::state) return tokens.unexpected("no literal for a state");
  if (value.type.kind != TypeKind::tensor) {
    TRY(parse_items(tokens, value, depth));
  } else if (tokens.at("BLOBFILE")) {
    value.blob = TRY(parse_blob(tokens, depth));
  } else {
    TRY(ElementReader(tokens, value).read(depth));
  }
  return value;
}

std::optional<DataType> bare_type(const Tokens& tokens) {
  if (tokens.at("true") || tokens.at("false")) return DataType::boolean;
  if (tokens.peek().kind == TokenKind::string) return DataType::string;
  if (tokens.peek().kind != TokenKind::number) return std::nullopt;
  if (parse_integer<std::int32_t>(tokens.peek().text)) return DataType::int32;
  return parse_integer<std::int64_t>(tokens.peek().text) ? DataType::int64 : DataType::fp32;
}

}  // namespace

bool at_literal(const Tokens& tokens) { return bare_type(tokens) || at_typed_literal(tokens); }

Result<Value> parse_literal(Tokens& tokens, int depth) {
  if (const auto type = bare_type(tokens)) return parse_contents(tokens, {.element = *type}, depth);
  if (!at_typed_literal(tokens)) return tokens.unexpected("a literal, such as int32(1)");
  Type type = TRY(parse_type(tokens, depth));
  TRY(tokens.expect("("));
  Value value = TRY(parse_contents(tokens, std::move(type), depth));
  TRY(tokens.expect(")"));
  return value;
}

}  // namespace wattlab::mil
