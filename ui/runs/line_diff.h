#pragma once

#include <string>
#include <string_view>

namespace wattlab::ui {

/// The lines that differ, each after "- " or "+ ", with two lines around them and a line that
/// starts with "@" to say where. Empty for equal texts.
std::string line_diff(std::string_view before, std::string_view after);

}  // namespace wattlab::ui
