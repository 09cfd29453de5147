#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace wattlab::lab {

/// Enough of C++ to find declarations. An operator is a token for each character.
struct CppToken {
  enum class Kind { word, literal, punctuation, directive };

  Kind kind = Kind::punctuation;
  /// A directive's is all of its lines.
  std::string_view text;
  int line = 0;

  bool is(std::string_view other) const { return text == other; }
  bool is_word() const { return kind == Kind::word; }
};

using CppTokens = std::span<const CppToken>;

/// Drops comments. The tokens refer to `text`.
std::vector<CppToken> tokenize_cpp(std::string_view text);

/// The tokens after a directive's `#`.
std::vector<CppToken> words_of(const CppToken& directive);

/// The index of the bracket that closes the one at `open`, or the size if none does.
std::size_t closing(CppTokens tokens, std::size_t open);

/// Splits at the commas that are outside all brackets, and with `angles` outside `<>` too.
std::vector<CppTokens> split_list(CppTokens tokens, bool angles);

}  // namespace wattlab::lab
