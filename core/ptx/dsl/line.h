#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "core/base/diagnostic.h"

namespace wattlab::ptx::dsl {

/// A line of the source, or of a file that it requires.
struct Line {
  /// 0 where it is unknown.
  int number = 0;
  /// The file's path. It may be null for the source itself.
  std::shared_ptr<const std::string> file;

  explicit operator bool() const { return number > 0; }
  bool operator==(const Line&) const = default;

  bool is_in(const std::string& source) const { return !file || *file == source; }
  /// With no column.
  Location location(const std::string& source = {}) const {
    return {file ? *file : source, {number, 0}};
  }
};

/// The lines that were running when something was emitted, innermost first.
using Origin = std::vector<Line>;

inline Line line_of(const Origin& origin) { return origin.empty() ? Line() : origin.front(); }

/// " at line 12", " at line 12 of scan.lua", or nothing where the line is unknown.
inline std::string at_line(const Line& line) {
  if (!line) return {};
  const std::string file =
      line.file ? " of " + std::filesystem::path(*line.file).filename().string() : "";
  return fmt::format(" at line {}{}", line.number, file);
}

}  // namespace wattlab::ptx::dsl
