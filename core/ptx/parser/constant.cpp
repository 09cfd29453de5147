#include "core/ptx/parser/constant.h"

#include <bit>

#include "core/base/text.h"

namespace wattlab::ptx {
namespace {

using Kind = Constant::Kind;

Constant truth(bool value) { return {Kind::s64, value ? 1U : 0U}; }
Constant real(double value) { return {Kind::f64, std::bit_cast<std::uint64_t>(value)}; }

Constant float_bits(const Token& token, Kind kind, std::size_t digits) {
  const auto bits = parse_integer<std::uint64_t>(token.text.substr(2), 16);
  if (!bits || token.text.size() != digits + 2) {
    refuse(token.position, "{} must be followed by exactly {} hexadecimal digits",
           token.text.substr(0, 2), digits);
  }
  return {kind, *bits};
}

Constant literal(const Token& token) {
  std::string_view text = token.text;
  const char mark = text.size() > 1 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
  if (mark == 'f') return float_bits(token, Kind::f32, 8);
  if (mark == 'd') return float_bits(token, Kind::f64, 16);
  if (mark != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    if (const auto value = parse_double(text)) return real(*value);
    refuse(token.position, "'{}' is not a number that PTX can hold", abridged(text));
  }
  const bool is_unsigned = text.ends_with('U');
  if (is_unsigned) text.remove_suffix(1);
  int base = text[0] == '0' ? 8 : 10;
  if (mark == 'x' || mark == 'b') {
    base = mark == 'x' ? 16 : 2;
    text.remove_prefix(2);
  }
  const auto value = parse_integer<std::uint64_t>(text, base);
  if (!value) refuse(token.position, "'{}' is not a 64-bit integer", abridged(token.text));
  return {is_unsigned || *value >> 63U != 0 ? Kind::u64 : Kind::s64, *value};
}

/// Higher binds tighter; 0 for what is no binary operator.
int precedence(const Token& token) {
  if (token.kind != TokenKind::punctuation) return 0;
  const bool doubled = token.text.size() == 2 && token.text[1] == token.text[0];
  switch (token.text[0]) {
    case '|':
      return doubled ? 1 : 3;
    case '&':
      return doubled ? 2 : 5;
    case '^':
      return 4;
    case '=':
    case '!':
      return token.text.size() == 2 ? 6 : 0;
    case '<':
    case '>':
      return doubled ? 8 : 7;
    case '+':
    case '-':
      return 9;
    case '*':
    case '/':
    case '%':
      return 10;
    default:
      return 0;
  }
}

template <typename T>
std::optional<Constant> compare(std::string_view op, T a, T b) {
  if (op == "==") return truth(a == b);
  if (op == "!=") return truth(a != b);
  if (op == "<") return truth(a < b);
  if (op == "<=") return truth(a <= b);
  if (op == ">") return truth(a > b);
  if (op == ">=") return truth(a >= b);
  return std::nullopt;
}

Constant fold_reals(const Token& op, double a, double b) {
  if (const auto result = compare(op.text, a, b)) return *result;
  if (op.is('+')) return real(a + b);
  if (op.is('-')) return real(a - b);
  if (op.is('*')) return real(a * b);
  if (op.is('/')) return real(a / b);
  refuse(op.position, "'{}' needs integers", op.text);
}

Constant fold_integers(const Token& op, Constant left, Constant right) {
  const Kind kind = left.kind == Kind::u64 ? Kind::u64 : right.kind;
  const std::uint64_t a = left.bits;
  const std::uint64_t b = right.bits;
  const auto signed_a = static_cast<std::int64_t>(a);
  const auto signed_b = static_cast<std::int64_t>(b);
  const auto compared =
      kind == Kind::u64 ? compare(op.text, a, b) : compare(op.text, signed_a, signed_b);
  if (compared) return *compared;
  if (op.is('+')) return {kind, a + b};
  if (op.is('-')) return {kind, a - b};
  if (op.is('*')) return {kind, a * b};
  if (op.is('&')) return {Kind::u64, a & b};
  if (op.is('|')) return {Kind::u64, a | b};
  if (op.is('^')) return {Kind::u64, a ^ b};
  if (op.text == "&&") return truth(a != 0 && b != 0);
  if (op.text == "||") return truth(a != 0 || b != 0);
  if (op.text == "<<") return {left.kind, a << (b % 64)};
  if (op.text == ">>") {
    return {left.kind, left.kind == Kind::u64 ? a >> (b % 64)
                                              : static_cast<std::uint64_t>(signed_a >> (b % 64))};
  }
  if (b == 0) refuse(op.position, "this constant is divided by zero");
  if (op.is('%')) return {Kind::s64, a % b};
  if (kind == Kind::u64) return {kind, a / b};
  return {kind, signed_b == -1 ? 0 - a : static_cast<std::uint64_t>(signed_a / signed_b)};
}

Constant need_integer(Constant value, Position position) {
  if (!value.is_integer()) refuse(position, "an integer is needed here");
  return value;
}

Constant read_unary(Tokens& tokens);

Constant read_parenthesized(Tokens& tokens) {
  if (tokens->text == ".s64" || tokens->text == ".u64") {
    const Token cast = tokens.take();
    tokens.expect(')');
    return {cast.text == ".s64" ? Kind::s64 : Kind::u64,
            need_integer(read_unary(tokens), cast.position).bits};
  }
  const Constant value = read_constant(tokens);
  tokens.expect(')');
  return value;
}

Constant read_unary(Tokens& tokens) {
  if (tokens->kind == TokenKind::number) return literal(tokens.take());
  if (tokens.accept("WARP_SZ")) return {Kind::s64, 32};
  const Tokens::Nested nested(tokens);
  const Position position = tokens->position;
  if (tokens.accept('(')) return read_parenthesized(tokens);
  if (tokens.accept('+')) return read_unary(tokens);
  if (tokens.accept('!')) return truth(need_integer(read_unary(tokens), position).bits == 0);
  if (tokens.accept('~')) return {Kind::u64, ~need_integer(read_unary(tokens), position).bits};
  if (!tokens.accept('-')) tokens.expected("a value");
  const Constant value = read_unary(tokens);
  return value.is_integer() ? Constant{value.kind, 0 - value.bits} : real(-value.real());
}

Constant read_binary(Tokens& tokens, int weakest) {
  Constant left = read_unary(tokens);
  while (precedence(*tokens) >= weakest) {
    const Token op = tokens.take();
    const Constant right = read_binary(tokens, precedence(op) + 1);
    if (left.is_integer() != right.is_integer()) {
      refuse(op.position, "'{}' cannot mix an integer and a float", op.text);
    }
    left = left.is_integer() ? fold_integers(op, left, right)
                             : fold_reals(op, left.real(), right.real());
  }
  return left;
}

}  // namespace

double Constant::real() const {
  if (kind == Kind::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return std::bit_cast<double>(bits);
}

Constant read_constant(Tokens& tokens) {
  const Constant condition = read_binary(tokens, 1);
  if (!tokens->is('?')) return condition;
  const Tokens::Nested nested(tokens);
  need_integer(condition, tokens.take().position);
  const Constant first = read_constant(tokens);
  tokens.expect(':');
  const Constant second = read_constant(tokens);
  return condition.bits != 0 ? first : second;
}

std::int64_t read_integer(Tokens& tokens) {
  const Position position = tokens->position;
  return static_cast<std::int64_t>(need_integer(read_constant(tokens), position).bits);
}

std::uint64_t read_count(Tokens& tokens, std::string_view what, std::uint64_t limit) {
  if (tokens.accept("WARP_SZ")) return 32;
  const Token token = tokens.expect(TokenKind::number, what);
  const std::uint64_t value = need_integer(literal(token), token.position).bits;
  if (value > limit) refuse(token.position, "{} may be at most {}", what, limit);
  return value;
}

}  // namespace wattlab::ptx
