#pragma once

#include <string>
#include <string_view>

#include "core/base/source.h"

namespace wattlab::mil {

enum class TokenKind { word, number, string, symbol, invalid, end };

struct Token {
  TokenKind kind = TokenKind::end;
  /// A view of the source. A string keeps its quotes.
  std::string_view text;
  Position position;
};

bool is_identifier(std::string_view text);
/// A string token without its quotes and escapes.
std::string unquote(std::string_view token);

/// The tokens of a MIL text, read one ahead, and the limits on what is built from them.
class Tokens {
 public:
  explicit Tokens(const Source& source);

  const Token& peek() const { return current_; }
  Token peek_second() const;
  Token take();
  /// Whether the next token is this word or symbol.
  bool at(std::string_view text) const { return current_.text == text; }
  bool accept(std::string_view text);
  Status expect(std::string_view text);
  Result<Token> expect(TokenKind kind, std::string_view what);

  /// "expected `what`, but found …" at the next token.
  Failed unexpected(std::string_view what) const;
  Location locate(Position position) const { return source_->at(position); }

  /// Calls `item` for each of a list's comma-separated items, and takes the `close` that ends it.
  template <typename Item>
  Status until(std::string_view close, const Item& item) {
    while (!accept(close)) {
      TRY(item());
      if (!accept(",") && !at(close)) return unexpected(fmt::format("',' or '{}'", close));
    }
    return {};
  }

  /// Counts one more part of the program, `depth` levels down, against the limits.
  Status admit(int depth);

 private:
  Token scan();
  void skip_blanks();
  void advance(std::size_t count);
  std::size_t number_length() const;

  const Source* source_;
  std::string_view rest_;
  Position position_{1, 1};
  Token current_;
  std::size_t parts_ = 0;
};

}  // namespace wattlab::mil
