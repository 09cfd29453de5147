#include "core/session/import/rows.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/session/import/import.h"
#include "core/telemetry/linux/sysfs.h"

namespace wattlab::session::importing {
namespace {

constexpr std::array<std::string_view, 2> no_break_spaces{"\u00A0", "\u202F"};

/// An empty result still lies inside the text, so that it has a place.
std::string_view without_spaces(std::string_view text) {
  while (const std::size_t length = space_length(text)) text.remove_prefix(length);
  while (!text.empty()) {
    const auto ends = [&](std::string_view space) { return text.ends_with(space); };
    if (text.back() == ' ' || text.back() == '\t') {
      text.remove_suffix(1);
    } else if ((text.back() & 0x80) != 0 && std::ranges::any_of(no_break_spaces, ends)) {
      text.remove_suffix(std::ranges::find_if(no_break_spaces, ends)->size());
    } else {
      break;
    }
  }
  return text;
}

}  // namespace

std::size_t space_length(std::string_view text) {
  if (text.empty()) return 0;
  if ((text[0] & 0x80) == 0) return text[0] == ' ' || text[0] == '\t' ? 1 : 0;
  for (const std::string_view space : no_break_spaces) {
    if (text.starts_with(space)) return space.size();
  }
  return 0;
}

bool RowReader::next(Cells& cells) {
  while (!rest_.empty()) {
    read_row(cells);
    if (dialect_.wrapped && filled_size(cells) == 1) {
      RowReader(cells[0], {dialect_.separator}).read_row(cells);
    }
    if (dialect_.indented) {
      const auto has_content = [](std::string_view cell) { return !cell.empty() && cell != "#"; };
      cells.erase(cells.begin(), std::ranges::find_if(cells, has_content));
    }
    if (dialect_.names_entities && !cells.empty()) {
      if (cells[0].starts_with("GPU ")) cells[0] = without_spaces(cells[0].substr(3));
      if (cells[0] == "GPU") cells.erase(cells.begin());
    }
    if (filled_size(cells) > 0) return true;
  }
  return false;
}

void RowReader::read_row(Cells& cells) {
  cells.clear();
  for (;;) {
    const std::string_view cell = read_cell();
    if (cells.size() <= max_log_columns) cells.push_back(cell);
    if (dialect_.separator == ' ') skip_blanks();
    ended_ = rest_.starts_with('\n');
    if (rest_.empty()) return;
    if (ended_ || dialect_.separator != ' ') rest_.remove_prefix(1);
    if (ended_) return;
  }
}

std::string_view RowReader::read_cell() {
  skip_blanks();
  std::string_view cell;
  if (rest_.starts_with('"') && read_quoted(cell)) return without_spaces(cell);
  const char separator = dialect_.separator;
  std::size_t end = 0;
  if (separator == ' ') {
    while (end < rest_.size() && rest_[end] != '\n' && space_length(rest_.substr(end)) == 0) ++end;
  } else {
    while (end < rest_.size() && rest_[end] != '\n' && rest_[end] != separator) ++end;
  }
  cell = rest_.substr(0, end);
  rest_.remove_prefix(end);
  return without_spaces(cell);
}

/// A quote that is not closed at the end of a cell is an ordinary character.
bool RowReader::read_quoted(std::string_view& cell) {
  std::size_t close = rest_.find('"', 1);
  while (close != std::string_view::npos && rest_.substr(close + 1).starts_with('"')) {
    close = rest_.find('"', close + 2);
  }
  if (close == std::string_view::npos) return false;
  std::string_view after = rest_.substr(close + 1);
  while (dialect_.separator != ' ' && !after.empty() && is_blank(after[0])) after.remove_prefix(1);
  if (!after.empty() && after[0] != '\n' && after[0] != dialect_.separator) return false;
  cell = rest_.substr(1, close - 1);
  rest_ = after;
  return true;
}

bool RowReader::is_blank(char c) const {
  return c == ' ' || (c == '\t' && dialect_.separator != '\t');
}

void RowReader::skip_blanks() {
  while (const std::size_t length = space_length(rest_)) {
    if (length == 1 && !is_blank(rest_[0])) return;
    rest_.remove_prefix(length);
  }
}

std::size_t filled_size(const Cells& cells) {
  std::size_t size = cells.size();
  while (size > 0 && cells[size - 1].empty()) --size;
  return size;
}

bool has_figures(const Cells& cells) {
  return std::ranges::any_of(cells, [](auto cell) { return !cell.empty() && is_digit(cell[0]); });
}

Location locate(const Source& log, std::string_view part) {
  const std::string_view before(log.text.data(), part.data() - log.text.data());
  const std::size_t line_start = before.rfind('\n') + 1;
  return log.at({static_cast<int>(1 + std::ranges::count(before, '\n')),
                 static_cast<int>(before.size() - line_start + 1)});
}

std::string cited(std::string_view cell) {
  constexpr std::size_t longest = 48;
  return fmt::format("'{}{}'", telemetry::sysfs::printable(cell.substr(0, longest)),
                     cell.size() > longest ? "…" : "");
}

}  // namespace wattlab::session::importing
