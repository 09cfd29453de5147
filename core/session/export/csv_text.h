#pragma once

#include <string>
#include <string_view>

namespace wattlab::session {

/// A cell that a spreadsheet shows as text: what it would take for a formula gets a ' in front.
std::string csv_cell_of_text(std::string_view text);
/// The inverse, for a cell without the quotes around it.
std::string text_of_csv_cell(std::string_view cell);

}  // namespace wattlab::session
