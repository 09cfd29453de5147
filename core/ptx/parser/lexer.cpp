#include "core/ptx/parser/lexer.h"

#include <algorithm>
#include <array>

namespace wattlab::ptx {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr auto name_characters = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 128; ++c) {
    table[c] = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(static_cast<char>(c)) ||
               c == '_' || c == '$';
  }
  return table;
}();

bool is_two_character_operator(char first, char second) {
  if (second == '=') return first == '<' || first == '>' || first == '=' || first == '!';
  return first == second && (first == '<' || first == '>' || first == '&' || first == '|');
}

}  // namespace

bool is_name_character(char c) { return name_characters[static_cast<unsigned char>(c)]; }

Lexer::Lexer(std::string_view text) : text_(text) {}

Token Lexer::next() {
  skip_blanks();
  const std::size_t start = at_;
  const Position position{line_, static_cast<int>(at_ - line_start_) + 1};
  const TokenKind kind = at_ < text_.size() ? skip_token() : TokenKind::end;
  return {kind, text_.substr(start, at_ - start), position};
}

void Lexer::take_modifiers(Token& word) {
  const std::size_t start = at_ - word.text.size();
  while (peek() == '.' && is_name_character(peek(1))) skip_dotted();
  word.text = text_.substr(start, at_ - start);
}

void Lexer::skip_blanks() {
  while (true) {
    const char c = peek();
    if (c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v') {
      ++at_;
    } else if (c == '\n') {
      line_start_ = ++at_;
      ++line_;
    } else if ((c == '/' && peek(1) == '/') || (c == '#' && at_line_mark())) {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (c != '/' || peek(1) != '*' || !skip_block_comment()) {
      return;
    }
  }
}

bool Lexer::skip_block_comment() {
  const std::size_t end = text_.find("*/", at_ + 2);
  if (end == std::string_view::npos) return false;
  for (; at_ < end + 2; ++at_) {
    if (text_[at_] != '\n') continue;
    ++line_;
    line_start_ = at_ + 1;
  }
  return true;
}

bool Lexer::at_line_mark() const {
  std::size_t ahead = 1;
  while (peek(ahead) == ' ' || peek(ahead) == '\t') ++ahead;
  return is_digit(peek(ahead)) || text_.substr(at_ + ahead).starts_with("line");
}

void Lexer::skip_name() {
  while (is_name_character(peek())) ++at_;
}

void Lexer::skip_dotted() {
  ++at_;
  skip_name();
  while (peek() == ':' && peek(1) == ':') {
    at_ += 2;
    skip_name();
  }
}

void Lexer::skip_number() {
  const bool decimal =
      peek() != '0' || is_digit(peek(1)) || peek(1) == '.' || peek(1) == 'e' || peek(1) == 'E';
  if (decimal) {
    while (is_digit(peek())) ++at_;
    // In `.align 4.b8` the dot belongs to what follows.
    const char after = peek(1);
    const bool exponent =
        (after == 'e' || after == 'E') && (is_digit(peek(2)) || peek(2) == '-' || peek(2) == '+');
    if (peek() == '.' && (is_digit(after) || exponent || !is_name_character(after))) ++at_;
    while (is_digit(peek())) ++at_;
    if ((peek() == 'e' || peek() == 'E') && (peek(1) == '+' || peek(1) == '-')) at_ += 2;
  }
  skip_name();
}

TokenKind Lexer::skip_string() {
  for (++at_; at_ < text_.size() && text_[at_] != '\n'; ++at_) {
    if (text_[at_] != '"') continue;
    ++at_;
    return TokenKind::string;
  }
  return TokenKind::invalid;
}

TokenKind Lexer::skip_token() {
  const char c = peek();
  if (is_digit(c) || (c == '.' && is_digit(peek(1)))) {
    skip_number();
    return TokenKind::number;
  }
  if (is_name_character(c) || (c == '%' && is_name_character(peek(1)))) {
    ++at_;
    skip_name();
    return TokenKind::word;
  }
  if (c == '.' && is_name_character(peek(1))) {
    skip_dotted();
    return TokenKind::dotted;
  }
  if (c == '"') return skip_string();
  if (c == '/' && peek(1) == '*') {
    at_ = text_.size();
    return TokenKind::invalid;
  }
  at_ += is_two_character_operator(c, peek(1)) ? 2 : 1;
  if (std::string_view(",;[]{}()+-*/%<>=!&|^~?:@").find(c) != std::string_view::npos) {
    return TokenKind::punctuation;
  }
  while ((static_cast<unsigned char>(peek()) & 0xC0U) == 0x80) ++at_;  // One whole UTF-8 letter.
  return TokenKind::invalid;
}

}  // namespace wattlab::ptx
