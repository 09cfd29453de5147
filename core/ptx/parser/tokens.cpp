#include "core/ptx/parser/tokens.h"

#include "core/ptx/parse.h"

namespace wattlab::ptx {

void Tokens::expect(char punctuation) {
  if (!accept(punctuation)) expected(fmt::format("'{}'", punctuation));
}

Token Tokens::expect(TokenKind kind, std::string_view what) {
  if (current_.kind != kind) expected(what);
  return take();
}

void Tokens::expected(std::string_view what) const {
  const Position here = current_.position;
  if (at_end()) refuse(previous_.position, "expected {}, but the text ends", what);
  if (current_.kind == TokenKind::invalid) {
    const auto first = static_cast<unsigned char>(current_.text.front());
    if (first == '"') refuse(here, "this string has no closing quote");
    if (first == '/') refuse(here, "this comment has no closing */");
    if (first == '#') refuse(here, "PTX has no preprocessor; run the file through cpp first");
    if (first < ' ' || first == 0x7F) refuse(here, "unexpected control character 0x{:02X}", first);
    if (current_.text == "\xC2\xA0") refuse(here, "this is a no-break space; type a plain one");
  }
  refuse(here, "expected {}, but found '{}'", what, abridged(current_.text));
}

std::string_view Tokens::since(const Token& first) const {
  return {first.text.begin(), previous_.text.end()};
}

Tokens::Nested::Nested(Tokens& tokens) : tokens_(tokens) {
  if (tokens.depth_ >= max_nesting) {
    refuse(tokens->position, "this is nested more than {} deep", max_nesting);
  }
  ++tokens.depth_;
}

std::string abridged(std::string_view text) {
  constexpr std::size_t limit = 120;
  if (text.size() <= limit) return std::string(text);
  std::size_t end = limit;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80) --end;
  return std::string(text.substr(0, end)) + "…";
}

}  // namespace wattlab::ptx
