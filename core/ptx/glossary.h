#pragma once

#include <span>
#include <string>
#include <string_view>

namespace wattlab::ptx {

struct Term {
  std::string_view word;
  std::string_view help;
};

/// With their dots.
std::span<const Term> all_directives();
/// One line about a modifier, given without its dot; empty if there is none.
std::string explain_modifier(std::string_view modifier);

}  // namespace wattlab::ptx
