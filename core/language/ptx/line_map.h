#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/kernel/report.h"

namespace wattlab::lab {

/// Where PTX comes from.
struct LineMap {
  /// The user's file.
  std::string path;
  /// For each line of PTX in turn, its place in that file; line 0 where it has none.
  std::vector<Position> origins;
  /// By line of PTX, its place in another file of the user's. `origins` then has what led there.
  std::map<int, Location> in_other_files;
  /// The same for code that is inlined from there. It counts as the line that calls it, and only a
  /// breakpoint tells the two apart.
  std::map<int, Location> inlined;
  /// By line of PTX, the outermost call in `path` that it is inlined from.
  std::map<int, Position> calls;

  Position origin_of(int ptx_line) const;
  /// The line's own place, in whichever file. Its line is 0 where it has none.
  Location innermost(int ptx_line) const;
  /// What led there from `path`, or else the line's own place.
  Location outermost(int ptx_line) const;
};

/// Adds up the lines of PTX that come from one line. Each sum names its file, unless that is `run`.
std::vector<LineProfile> by_source_line(std::span<const LineProfile> profile, const LineMap& lines,
                                        std::string_view run);

}  // namespace wattlab::lab
