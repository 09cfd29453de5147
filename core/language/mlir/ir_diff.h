#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/diff.h"

namespace wattlab::lab {

struct DiffLine {
  Change change = Change::same;
  /// Points into one of the two texts.
  std::string_view text;
};

/// Every line of both texts, in order. Lines that differ only in indentation or in the names of
/// values are the same, since a pass renumbers all that follows a change.
std::vector<DiffLine> diff_ir(std::string_view before, std::string_view after);

/// The changed lines, marked `-` and `+`, with a few others around them; empty if none changed.
std::string format_diff(const std::vector<DiffLine>& lines);

}  // namespace wattlab::lab
