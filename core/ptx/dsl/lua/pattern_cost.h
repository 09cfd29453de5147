#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace wattlab::ptx::dsl {

struct PatternSearch {
  std::string_view subject;
  std::string_view pattern;
  std::size_t start = 0;
  /// The pattern is text to find as it is.
  bool plain = false;
  /// Whether a leading `^` ties the match to the start, as it does everywhere but in gmatch.
  bool may_anchor = true;
  std::size_t max_matches = 1;
  /// Work that each match causes besides.
  std::size_t steps_per_match = 0;
};

/// Takes the steps that Lua's matcher would take, calling `interrupt` every few thousand.
///
/// No hook runs inside that matcher, and a short pattern can keep it busy for years. So a search is
/// rehearsed here first, where it can be stopped. The results still come from Lua alone.
/// Gives the number of matches.
std::size_t rehearse(const PatternSearch& search, const std::function<void()>& interrupt);

}  // namespace wattlab::ptx::dsl
