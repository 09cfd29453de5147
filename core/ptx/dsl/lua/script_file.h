#pragma once

#include <map>
#include <set>
#include <vector>

#include "core/base/source.h"

namespace wattlab::ptx::dsl {

/// The text of a script, or of a file that it requires.
struct ScriptFile {
  ScriptFile(Source read, int line_in_script);
  ScriptFile(const ScriptFile&) = delete;
  ScriptFile& operator=(const ScriptFile&) = delete;

  /// Refuses what is too large, or is not text.
  Status check() const;
  /// Without a first line of `#!`.
  std::string_view code() const;
  /// Its start; empty if there is no such line.
  std::string_view text_of(int line) const;
  /// Where the text of a line starts.
  Position position_of(int line) const;

  Source source;
  /// The line of the script that first led to this file.
  int required_at = 0;
  std::vector<std::string_view> lines;
  /// The lines on which each name is compared with a number and has not yet drawn a warning.
  std::map<std::string_view, std::set<int>> compared;
};

}  // namespace wattlab::ptx::dsl
