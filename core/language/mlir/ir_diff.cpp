#include "core/language/mlir/ir_diff.h"

#include <algorithm>
#include <cctype>
#include <span>

#include "core/base/text.h"

namespace wattlab::lab {
namespace {

constexpr std::size_t context_lines = 2;

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines = split(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

std::string key_of(std::string_view line) {
  std::string kept;
  bool in_name = false;
  for (const char letter : trim(line)) {
    in_name = in_name && (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_');
    if (!in_name) kept += letter;
    in_name = in_name || letter == '%' || letter == '^';
  }
  return kept;
}

std::vector<std::string> keys_of(const std::vector<std::string_view>& lines) {
  std::vector<std::string> keys(lines.size());
  std::ranges::transform(lines, keys.begin(), key_of);
  return keys;
}

}  // namespace

std::vector<DiffLine> diff_ir(std::string_view before, std::string_view after) {
  const std::vector<std::string_view> old_lines = lines_of(before);
  const std::vector<std::string_view> new_lines = lines_of(after);
  std::vector<DiffLine> lines;
  std::size_t x = 0;
  std::size_t y = 0;
  const std::vector<std::string> old_keys = keys_of(old_lines);
  const std::vector<std::string> new_keys = keys_of(new_lines);
  using Views = std::vector<std::string_view>;
  for (const Change change : changes_between(Views(old_keys.begin(), old_keys.end()),
                                             Views(new_keys.begin(), new_keys.end()))) {
    lines.push_back({change, change == Change::removed ? old_lines[x] : new_lines[y]});
    if (change != Change::added) ++x;
    if (change != Change::removed) ++y;
  }
  return lines;
}

std::string format_diff(const std::vector<DiffLine>& lines) {
  std::string text;
  std::size_t next = 0;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const auto near = std::span(lines)
                          .first(std::min(lines.size(), i + context_lines + 1))
                          .subspan(i - std::min(i, context_lines));
    if (std::ranges::count(near, Change::same, &DiffLine::change) == std::ssize(near)) continue;
    if (i != next) text += "…\n";
    text += mark_of(lines[i].change);
    text += lines[i].text;
    text += '\n';
    next = i + 1;
  }
  return text;
}

}  // namespace wattlab::lab
