#pragma once

#include <string>
#include <string_view>

#include "core/base/files.h"

namespace wattlab {

inline constexpr std::size_t max_source_bytes = std::size_t{256} << 20;

enum class LineEnding { lf, crlf };

/// Text that a person wrote, as UTF-8 with no byte order mark and with `\n` line ends.
struct Source {
  /// As diagnostics show it. Files that the text names are relative to its folder.
  std::string path;
  std::string text;
  /// What the file had, for saving it back.
  LineEnding line_ending = LineEnding::lf;

  Location at(Position position) const { return {path, position}; }
};

/// Accepts UTF-8 and UTF-16, with or without a byte order mark, and any line ends.
Result<Source> decode_source(std::string path, std::string bytes);
Result<Source> read_source(const fs::path& path);
Status write_source(const Source& source);

/// The line that `position` is on and a caret under it, indented; empty if there is no such line.
std::string quote_line(std::string_view text, Position position);

}  // namespace wattlab
