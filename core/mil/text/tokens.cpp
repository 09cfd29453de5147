#include "core/mil/text/tokens.h"

#include <algorithm>

#include "core/mil/limits.h"

namespace wattlab::mil {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_word(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool continues_word(char c) { return starts_word(c) || is_digit(c) || c == '@'; }

/// 0 if the string does not end on its line.
std::size_t string_length(std::string_view text) {
  for (std::size_t index = 1; index < text.size() && text[index] != '\n'; ++index) {
    if (text[index] == '"') return index + 1;
    if (text[index] == '\\') ++index;
  }
  return 0;
}

/// Of the UTF-8 character that `text` starts with.
std::size_t character_length(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80) {
    ++length;
  }
  return length;
}

std::string describe(const Token& token) {
  constexpr std::size_t longest = 40;
  if (token.kind == TokenKind::end) return "the end of the text";
  if (token.text == "\"") return "a string with no closing quote";
  if (token.text == "/*") return "a comment with no end";
  if (token.text.size() > longest) {
    return token.kind == TokenKind::string ? "a string"
                                           : fmt::format("'{}…'", token.text.substr(0, longest));
  }
  if (static_cast<unsigned char>(token.text[0]) < ' ') {
    return fmt::format("the byte {:#04x}", static_cast<int>(token.text[0]));
  }
  return fmt::format("'{}'", token.text);
}

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && starts_word(text[0]) && std::ranges::all_of(text, continues_word);
}

std::string unquote(std::string_view token) {
  token = token.substr(1, token.size() - 2);
  std::string text;
  text.reserve(token.size());
  for (std::size_t index = 0; index < token.size(); ++index) {
    char c = token[index];
    if (c == '\\') {
      c = token[++index];
      if (c == 'n') c = '\n';
      if (c == 'r') c = '\r';
      if (c == 't') c = '\t';
    }
    text += c;
  }
  return text;
}

Tokens::Tokens(const Source& source) : source_(&source), rest_(source.text) { current_ = scan(); }

Token Tokens::peek_second() const { return Tokens(*this).scan(); }

Token Tokens::take() { return std::exchange(current_, scan()); }

bool Tokens::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

Status Tokens::expect(std::string_view text) {
  if (accept(text)) return {};
  return unexpected(fmt::format("'{}'", text));
}

Result<Token> Tokens::expect(TokenKind kind, std::string_view what) {
  if (current_.kind != kind) return unexpected(what);
  return take();
}

Failed Tokens::unexpected(std::string_view what) const {
  return fail(locate(current_.position), "expected {}, but found {}", what, describe(current_));
}

Status Tokens::admit(int depth) {
  if (depth > max_nesting) {
    return fail(locate(current_.position), "the nesting is more than {} levels deep", max_nesting);
  }
  if (++parts_ > max_program_parts) {
    return fail(locate(current_.position), "the program has more than {} ops, types and literals",
                max_program_parts);
  }
  return {};
}

void Tokens::advance(std::size_t count) {
  for (const char c : rest_.substr(0, count)) {
    position_ = c == '\n' ? Position{position_.line + 1, 1}
                          : Position{position_.line, position_.column + 1};
  }
  rest_.remove_prefix(std::min(count, rest_.size()));
}

void Tokens::skip_blanks() {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  while (!rest_.empty()) {
    const char c = rest_[0];
    if (c == ' ' || (c >= '\t' && c <= '\r')) {
      advance(1);
    } else if (rest_.starts_with(no_break_space)) {
      advance(no_break_space.size());
    } else if (rest_.starts_with("//")) {
      advance(rest_.find('\n'));
    } else if (rest_.starts_with("/*") && rest_.find("*/", 2) != std::string_view::npos) {
      advance(rest_.find("*/", 2) + 2);
    } else {
      return;
    }
  }
}

std::size_t Tokens::number_length() const {
  std::size_t length = 1;
  for (; length < rest_.size(); ++length) {
    const char c = rest_[length];
    const char before = static_cast<char>(rest_[length - 1] | 0x20);
    const bool exponent_sign = (c == '+' || c == '-') && (before == 'e' || before == 'p');
    if (!continues_word(c) && c != '.' && !exponent_sign) break;
  }
  return length;
}

Token Tokens::scan() {
  skip_blanks();
  if (rest_.empty()) return {TokenKind::end, {}, position_};
  const char first = rest_[0];
  TokenKind kind = TokenKind::symbol;
  std::size_t length = 1;
  if (starts_word(first)) {
    kind = TokenKind::word;
    length = std::ranges::find_if_not(rest_, continues_word) - rest_.begin();
  } else if (rest_.starts_with("->")) {
    length = 2;
  } else if (is_digit(first) || first == '-' || first == '+' || first == '.') {
    kind = TokenKind::number;
    length = number_length();
  } else if (first == '"' && string_length(rest_) > 0) {
    kind = TokenKind::string;
    length = string_length(rest_);
  } else if (std::string_view("()[]{}<>,;=?*").find(first) == std::string_view::npos) {
    kind = TokenKind::invalid;
    length = rest_.starts_with("/*") ? 2 : character_length(rest_);
  }
  const Token token{kind, rest_.substr(0, length), position_};
  advance(length);
  return token;
}

}  // namespace wattlab::mil
