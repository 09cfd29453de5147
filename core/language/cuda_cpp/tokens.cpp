#include "core/language/cuda_cpp/tokens.h"

#include <algorithm>
#include <string>

namespace wattlab::lab {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) > 0x7F;
}

std::size_t past(std::string_view text, std::string_view mark, std::size_t from) {
  const std::size_t at = text.find(mark, from);
  return at == text.npos ? text.size() : at + mark.size();
}

/// Of the comment, blank or joined line that `text` starts with.
std::size_t space_length(std::string_view text) {
  if (text.starts_with("/*")) return past(text, "*/", 2);
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("\\\n")) return 2;
  return static_cast<unsigned char>(text.front()) <= ' ' ? 1 : 0;
}

/// One that is left open ends with its line, as an apostrophe under `#if 0` does.
std::size_t quoted_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != text.front() && text[at] != '\n')
    at += text[at] == '\\' ? 2 : 1;
  return at < text.size() && text[at] == text.front() ? at + 1 : std::min(at, text.size());
}

CppToken first_token(std::string_view text) {
  using enum CppToken::Kind;
  if (text.front() == '"' || text.front() == '\'')
    return {literal, text.substr(0, quoted_length(text))};
  if (text.starts_with("R\"")) {
    const std::size_t open = past(text, "(", 2) - 1;
    const std::string end = ")" + std::string(text.substr(2, open - 2)) + '"';
    return {literal, text.substr(0, past(text, end, open))};
  }
  if (!is_word_character(text.front())) return {punctuation, text.substr(0, 1)};
  const bool number = is_digit(text.front());
  std::size_t at = 1;
  while (at < text.size() &&
         (is_word_character(text[at]) || (number && (text[at] == '.' || text[at] == '\'')))) {
    ++at;
  }
  return {number ? literal : word, text.substr(0, at)};
}

std::size_t directive_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != '\n') {
    const std::size_t space = space_length(text.substr(at));
    at += space > 0 ? space : first_token(text.substr(at)).text.size();
  }
  return at;
}

std::vector<CppToken> tokenize(std::string_view text, bool directives) {
  std::vector<CppToken> tokens;
  for (int line = 1; !text.empty();) {
    std::size_t length = space_length(text);
    if (length == 0) {
      tokens.push_back(
          directives && text.front() == '#'
              ? CppToken{CppToken::Kind::directive, text.substr(0, directive_length(text))}
              : first_token(text));
      tokens.back().line = line;
      length = tokens.back().text.size();
    }
    line += static_cast<int>(std::ranges::count(text.substr(0, length), '\n'));
    text.remove_prefix(length);
  }
  return tokens;
}

int nesting(const CppToken& token) {
  if (token.is("(") || token.is("[") || token.is("{")) return 1;
  return token.is(")") || token.is("]") || token.is("}") ? -1 : 0;
}

}  // namespace

std::vector<CppToken> tokenize_cpp(std::string_view text) { return tokenize(text, true); }

std::vector<CppToken> words_of(const CppToken& directive) {
  return tokenize(directive.text.substr(1), false);
}

std::size_t closing(CppTokens tokens, std::size_t open) {
  int depth = 0;
  for (std::size_t i = open; i < tokens.size(); ++i) {
    depth += nesting(tokens[i]);
    if (depth == 0) return i;
  }
  return tokens.size();
}

std::vector<CppTokens> split_list(CppTokens tokens, bool angles) {
  std::vector<CppTokens> parts;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (nesting(tokens[i]) > 0) {
      i = closing(tokens, i);
    } else if (angles && tokens[i].is("<")) {
      ++depth;
    } else if (depth > 0 && tokens[i].is(">")) {
      --depth;
    } else if (depth == 0 && tokens[i].is(",")) {
      parts.push_back(tokens.subspan(start, i - start));
      start = i + 1;
    }
  }
  if (!tokens.empty()) parts.push_back(tokens.subspan(start));
  return parts;
}

}  // namespace wattlab::lab
