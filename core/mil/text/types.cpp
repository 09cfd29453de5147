#include "core/base/text.h"
#include "core/mil/text/literals.h"

namespace wattlab::mil {
namespace {

Result<DataType> parse_element(Tokens& tokens) {
  const Token name = TRY(tokens.expect(TokenKind::word, "a type"));
  if (const auto type = parse_data_type(name.text)) return *type;
  std::vector<std::string_view> known{"tensor", "state", "list", "tuple", "dict"};
  for (int type = 0; type <= static_cast<int>(DataType::uint64); ++type) {
    known.push_back(to_string(static_cast<DataType>(type)));
  }
  return fail(tokens.locate(name.position), "'{}' is not a type{}", name.text,
              did_you_mean(name.text, known));
}

/// A name in place of a number is a symbolic size.
Result<std::int64_t> parse_size(Tokens& tokens) {
  if (tokens.at("?") || tokens.peek().kind == TokenKind::word) {
    tokens.take();
    return dynamic_size;
  }
  const auto size = parse_integer<std::int64_t>(tokens.peek().text);
  if (!size || *size < 0) return tokens.unexpected("a size or '?'");
  tokens.take();
  return *size;
}

Status parse_shape(Tokens& tokens, Type& type) {
  TRY(tokens.expect("["));
  TRY(tokens.until("]", [&]() -> Status {
    if (type.shape.size() == max_rank) {
      return fail(tokens.locate(tokens.peek().position), "a shape has more than {} dimensions",
                  max_rank);
    }
    if (tokens.accept("*")) {
      tokens.accept("?");
      type.ranked = false;
      return {};
    }
    type.shape.push_back(TRY(parse_size(tokens)));
    if (tokens.accept("*")) type.ranked = false;
    return {};
  }));
  if (!type.ranked) type.shape.clear();
  return {};
}

Result<Type> parse_tensor(Tokens& tokens) {
  Type type{.element = TRY(parse_element(tokens))};
  TRY(tokens.expect(","));
  TRY(parse_shape(tokens, type));
  TRY(tokens.expect(">"));
  return type;
}

/// `tensor_buffer<fp16, shape=[…], strides=[…], …>` and its kin. The layout is kept as text.
Result<Type> parse_buffer(Tokens& tokens, std::string_view name) {
  Type type{.element = parse_data_type(tokens.peek().text).value_or(DataType::fp16),
            .layout = fmt::format("{}<", name)};
  while (!tokens.accept(">")) {
    if (tokens.peek().kind >= TokenKind::invalid || tokens.at(";")) return tokens.unexpected("'>'");
    const Token token = tokens.take();
    type.layout += token.text == "," ? ", " : token.text;
    if (token.text == "shape" && tokens.accept("=")) {
      TRY(parse_shape(tokens, type));
      type.layout += "=" + format_shape(type.shape);
    }
  }
  type.layout += '>';
  return type;
}

Result<Type> parse_state(Tokens& tokens, int depth) {
  const Position position = tokens.peek().position;
  Type type = TRY(parse_type(tokens, depth + 1));
  if (type.kind != TypeKind::tensor) return fail(tokens.locate(position), "a state holds a tensor");
  type.kind = TypeKind::state;
  TRY(tokens.expect(">"));
  return type;
}

Result<Type> parse_list(Tokens& tokens, int depth) {
  Type type{.kind = TypeKind::list, .shape = {dynamic_size}};
  type.parts.push_back(TRY(parse_type(tokens, depth + 1)));
  if (tokens.accept(",")) type.shape[0] = TRY(parse_size(tokens));
  TRY(tokens.expect(">"));
  return type;
}

Result<Type> parse_members(Tokens& tokens, TypeKind kind, int depth) {
  const Position position = tokens.peek().position;
  Type type{.kind = kind};
  TRY(tokens.until(">", [&]() -> Status {
    type.parts.push_back(TRY(parse_type(tokens, depth + 1)));
    return {};
  }));
  if (kind == TypeKind::dictionary && type.parts.size() != 2) {
    return fail(tokens.locate(position), "a dict has one type for its keys and one for its values");
  }
  return type;
}

}  // namespace

Result<Type> parse_type(Tokens& tokens, int depth) {
  TRY(tokens.admit(depth));
  const std::string_view name = tokens.peek().text;
  const bool compound = name == "tensor" || name == "state" || name == "list" || name == "tuple" ||
                        name == "dict" || name.ends_with("_buffer");
  if (!compound) return Type{.element = TRY(parse_element(tokens))};
  tokens.take();
  TRY(tokens.expect("<"));
  if (name == "tensor") return parse_tensor(tokens);
  if (name == "state") return parse_state(tokens, depth);
  if (name == "list") return parse_list(tokens, depth);
  if (name == "tuple") return parse_members(tokens, TypeKind::tuple, depth);
  if (name == "dict") return parse_members(tokens, TypeKind::dictionary, depth);
  return parse_buffer(tokens, name);
}

}  // namespace wattlab::mil
