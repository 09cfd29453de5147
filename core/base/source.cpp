#include "core/base/source.h"

#include <utf8.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "core/base/encoding.h"

namespace wattlab {
namespace {

Location end_of(const std::string& path, std::string_view text) {
  return {path, {1 + static_cast<int>(std::ranges::count(text, '\n'))}};
}

Result<std::string> from_utf16(const std::string& path, std::string_view bytes, Encoding encoding) {
  const std::size_t high = encoding == Encoding::utf16_big_endian ? 0 : 1;
  const auto unit = [&](std::size_t i) {
    return static_cast<char16_t>(std::uint8_t(bytes[2 * i + high]) << 8 |
                                 std::uint8_t(bytes[2 * i + 1 - high]));
  };
  const auto units =
      std::views::iota(std::size_t{0}, bytes.size() / 2) | std::views::transform(unit);
  std::string text;
  try {
    utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
  } catch (const utf8::exception&) {
    return fail(end_of(path, text), "this is not text: it has half of a UTF-16 character");
  }
  return text;
}

void normalize_line_ends(std::string& text) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
}

bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

bool is_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '%' || c == '$' ||
         c == '.';
}

}  // namespace

Result<Source> decode_source(std::string path, std::string bytes) {
  if (const Encoding encoding = encoding_of(bytes); encoding != Encoding::utf8) {
    bytes = TRY(from_utf16(path, bytes, encoding));
  }
  std::size_t marks = 0;
  while (std::string_view(bytes).substr(marks).starts_with("\xEF\xBB\xBF")) marks += 3;
  bytes.erase(0, marks);
  // Compilers end their output with a NUL, and DOS editors with Ctrl-Z.
  while (bytes.ends_with('\0') || bytes.ends_with('\x1A')) bytes.pop_back();
  if (const std::size_t nul = bytes.find('\0'); nul != std::string::npos) {
    return fail(end_of(path, {bytes.data(), nul}), "this is not text: it has a NUL byte");
  }
  const bool crlf = bytes.find("\r\n") != std::string::npos;
  if (bytes.find('\r') != std::string::npos) normalize_line_ends(bytes);
  return Source{std::move(path), std::move(bytes), crlf ? LineEnding::crlf : LineEnding::lf};
}

Result<Source> read_source(const fs::path& path) {
  return decode_source(path, TRY(read_file(path, max_source_bytes)));
}

Status write_source(const Source& source) {
  if (source.line_ending == LineEnding::lf) return write_file(source.path, source.text);
  std::string bytes;
  for (const char c : source.text) {
    if (c == '\n') bytes += '\r';
    bytes += c;
  }
  return write_file(source.path, bytes);
}

std::string quote_line(std::string_view text, Position position) {
  if (position.line < 1) return {};
  for (int line = 1; line < position.line; ++line) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  text = text.substr(0, text.find('\n'));
  const std::size_t indent = text.find_first_not_of(" \t");
  if (indent == std::string_view::npos) return {};

  // A generated file can be one enormous line: show the part around the caret.
  constexpr std::size_t reach = 80;
  const std::size_t caret =
      std::clamp<std::size_t>(std::max(position.column, 1) - 1, indent, text.size());
  std::size_t first = std::max(indent, caret > reach ? caret - reach : 0);
  std::size_t last = std::min(text.size(), first + 2 * reach);
  while (first < caret && is_continuation(text[first])) ++first;
  while (last < text.size() && is_continuation(text[last])) ++last;
  std::string shown(text.substr(first, last - first));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  if (position.column == 0) return fmt::format("    {}\n", shown);

  const std::string_view before = text.substr(first, caret - first);
  const auto width = before.size() - std::ranges::count_if(before, is_continuation);
  std::size_t end = caret;
  while (end < last && is_word(text[end])) ++end;
  return fmt::format("    {}\n    {}^{}\n", shown, std::string(width, ' '),
                     std::string(end > caret ? end - caret - 1 : 0, '~'));
}

}  // namespace wattlab
