#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/diagnostic.h"

namespace wattlab::ptx {

enum class TokenKind : std::uint8_t {
  end,
  /// `add`, `%r1`, `$L__BB0_1`, `_`
  word,
  /// `.reg`, `.shared::cta`
  dotted,
  /// Anything that starts as a number does; it may still be malformed.
  number,
  string,
  punctuation,
  /// A stray character, or a string or comment that never ends.
  invalid,
};

struct Token {
  TokenKind kind = TokenKind::end;
  std::string_view text;
  Position position;

  bool is(char punctuation) const {
    return kind == TokenKind::punctuation && text.size() == 1 && text[0] == punctuation;
  }
};

/// Whether `c` can continue a name.
bool is_name_character(char c);

/// Splits text into tokens, dropping comments and `#line` marks.
class Lexer {
 public:
  explicit Lexer(std::string_view text);

  Token next();
  /// Grows `word`, which next() just gave, over the modifiers that touch it.
  void take_modifiers(Token& word);

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  void skip_blanks();
  bool skip_block_comment();
  bool at_line_mark() const;
  void skip_name();
  void skip_dotted();
  void skip_number();
  TokenKind skip_string();
  TokenKind skip_token();

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t line_start_ = 0;
  int line_ = 1;
};

}  // namespace wattlab::ptx
