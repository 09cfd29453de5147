#include "core/base/source.h"

#include <algorithm>
#include <cctype>

namespace wattlab {
namespace {

void append_utf8(std::string& out, char32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const int trailing = code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3);
  out += static_cast<char>((0xFF80 >> trailing) | (code >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) out += static_cast<char>(0x80 | ((code >> 6 * i) & 0x3F));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t i) {
    const auto first = static_cast<unsigned char>(bytes[i]);
    const auto second = static_cast<unsigned char>(bytes[i + 1]);
    return static_cast<char32_t>(big_endian ? first << 8 | second : second << 8 | first);
  };
  std::string out;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    char32_t code = unit(i);
    if ((code & 0xFC00) == 0xD800 && i + 3 < bytes.size()) {
      i += 2;
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit(i) & 0x3FF);
    }
    append_utf8(out, code);
  }
  return out;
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
  const bool wide = bytes.size() >= 4;
  if (bytes.starts_with("\xFF\xFE") || (wide && bytes[0] && !bytes[1] && bytes[2] && !bytes[3])) {
    bytes = from_utf16(bytes, false);
  } else if (bytes.starts_with("\xFE\xFF") ||
             (wide && !bytes[0] && bytes[1] && !bytes[2] && bytes[3])) {
    bytes = from_utf16(bytes, true);
  }
  std::size_t marks = 0;
  while (std::string_view(bytes).substr(marks).starts_with("\xEF\xBB\xBF")) marks += 3;
  bytes.erase(0, marks);
  // Compilers end their output with a NUL, and DOS editors with Ctrl-Z.
  while (bytes.ends_with('\0') || bytes.ends_with('\x1A')) bytes.pop_back();
  if (const std::size_t nul = bytes.find('\0'); nul != std::string::npos) {
    const auto line = 1 + std::ranges::count(std::string_view(bytes).substr(0, nul), '\n');
    return fail(Location{path, {static_cast<int>(line)}}, "this is not text: it has a NUL byte");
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
