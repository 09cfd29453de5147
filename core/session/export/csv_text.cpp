#include "core/session/export/csv_text.h"

#include <nlohmann/json.hpp>

#include "core/record/run_json.h"

namespace wattlab::session {
namespace {

/// Blanks may hide a formula's sign, and a ' of the text's own must not be taken for the guard.
bool needs_guard(std::string_view text) {
  return !text.empty() && std::string_view("=+-@\t\r\n '").find(text[0]) != std::string_view::npos;
}

/// pandas refuses a whole file for one byte that is not UTF-8.
std::string valid_text(std::string_view text) {
  std::string valid = nlohmann::ordered_json::parse(lab::dump_json(text)).get<std::string>();
  std::erase(valid, '\0');
  return valid;
}

}  // namespace

std::string csv_cell_of_text(std::string_view text) {
  std::string cell = valid_text(text);
  if (needs_guard(cell)) cell.insert(0, "'");
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string text_of_csv_cell(std::string_view cell) {
  if (cell.starts_with('\'') && needs_guard(cell.substr(1))) cell.remove_prefix(1);
  std::string text;
  while (!cell.empty()) {
    text += cell[0];
    cell.remove_prefix(cell.starts_with("\"\"") ? 2 : 1);
  }
  return text;
}

}  // namespace wattlab::session
