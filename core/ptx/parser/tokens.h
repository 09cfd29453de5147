#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

#include "core/ptx/parser/lexer.h"

namespace wattlab::ptx {

/// Thrown to abandon a statement; it never leaves the parser.
struct SyntaxError {
  Position position;
  std::string message;
};

template <typename... Args>
[[noreturn]] void refuse(Position position, fmt::format_string<Args...> format, Args&&... args) {
  throw SyntaxError{position, fmt::format(format, std::forward<Args>(args)...)};
}

/// A cursor over the tokens of a text.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : lexer_(text), current_(lexer_.next()) {}

  const Token& operator*() const { return current_; }
  const Token* operator->() const { return &current_; }
  const Token& previous() const { return previous_; }
  Position end_of_previous() const {
    return {previous_.position.line,
            previous_.position.column + static_cast<int>(previous_.text.size())};
  }
  bool at_end() const { return current_.kind == TokenKind::end; }
  bool starts_line() const { return current_.position.line > previous_.position.line; }

  Token take() {
    previous_ = current_;
    current_ = lexer_.next();
    return previous_;
  }
  /// The current word with the modifiers that touch it.
  Token take_mnemonic() {
    lexer_.take_modifiers(current_);
    return take();
  }
  bool accept(char punctuation) {
    if (!current_.is(punctuation)) return false;
    take();
    return true;
  }
  bool accept(std::string_view text) {
    if (current_.text != text) return false;
    take();
    return true;
  }
  void expect(char punctuation);
  Token expect(TokenKind kind, std::string_view what);
  /// "expected `what`, but found …"
  [[noreturn]] void expected(std::string_view what) const;
  /// The text from `first` to the last token taken.
  std::string_view since(const Token& first) const;

  /// Counts one level of nesting for as long as it lives.
  class Nested {
   public:
    explicit Nested(Tokens& tokens);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --tokens_.depth_; }

   private:
    Tokens& tokens_;
  };

 private:
  Lexer lexer_;
  Token current_;
  Token previous_;
  int depth_ = 0;
};

/// At most a line's worth of a user's word, for a message.
std::string abridged(std::string_view text);

}  // namespace wattlab::ptx
