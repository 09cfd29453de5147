#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace wattlab {

enum class Change { same, removed, added };

/// A space, `-` or `+`.
constexpr char mark_of(Change change) { return " -+"[static_cast<int>(change)]; }

/// The fewest steps that turn one list of lines into the other. Past 1,500 changes, all between the
/// common start and end counts as replaced.
///
/// dtl would do this, but Debian 12's does not compile with Clang 22.
std::vector<Change> changes_between(std::span<const std::string_view> before,
                                    std::span<const std::string_view> after);

}  // namespace wattlab
