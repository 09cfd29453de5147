#include "core/language/mlir/ir_diff.h"

#include <algorithm>
#include <cctype>
#include <span>

#include "core/base/text.h"

namespace wattlab::lab {
namespace {

/// Past this many changes, all between the common start and end counts as replaced.
constexpr int max_edits = 1500;
constexpr std::size_t context_lines = 2;

using Keys = std::span<const std::size_t>;

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines = split(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

std::size_t key_of(std::string_view line) {
  std::string kept;
  bool in_name = false;
  for (const char letter : trim(line)) {
    in_name = in_name && (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_');
    if (!in_name) kept += letter;
    in_name = in_name || letter == '%' || letter == '^';
  }
  return std::hash<std::string>()(kept);
}

std::vector<std::size_t> keys_of(const std::vector<std::string_view>& lines) {
  std::vector<std::size_t> keys(lines.size());
  std::ranges::transform(lines, keys.begin(), key_of);
  return keys;
}

/// `reach[d][i]` is how far into the old text `d` edits get, when `i` of them are removals.
using Reach = std::vector<std::vector<int>>;

bool ends_with_removal(const Reach& reach, int d, int i) {
  return i == d || (i > 0 && reach[d - 1][i - 1] >= reach[d - 1][i]);
}

std::vector<Change> trace_back(const Reach& reach, int i) {
  std::vector<Change> changes;
  for (int d = static_cast<int>(reach.size()) - 1; d > 0; --d) {
    const bool removal = ends_with_removal(reach, d, i);
    const int start = removal ? reach[d - 1][i - 1] + 1 : reach[d - 1][i];
    changes.insert(changes.end(), reach[d][i] - start, Change::same);
    changes.push_back(removal ? Change::removed : Change::added);
    if (removal) --i;
  }
  changes.insert(changes.end(), reach[0][0], Change::same);
  std::ranges::reverse(changes);
  return changes;
}

/// Myers's algorithm.
std::vector<Change> shortest_edit(Keys before, Keys after) {
  Reach reach;
  for (int d = 0; d <= max_edits; ++d) {
    reach.emplace_back(d + 1);
    for (int i = 0; i <= d; ++i) {
      int x = 0;
      if (d > 0) x = ends_with_removal(reach, d, i) ? reach[d - 1][i - 1] + 1 : reach[d - 1][i];
      int y = x + d - 2 * i;
      while (x < std::ssize(before) && y < std::ssize(after) && before[x] == after[y]) ++x, ++y;
      reach[d][i] = x;
      if (x == std::ssize(before) && y == std::ssize(after)) return trace_back(reach, i);
    }
  }
  std::vector<Change> changes(before.size(), Change::removed);
  changes.insert(changes.end(), after.size(), Change::added);
  return changes;
}

std::vector<Change> changes_between(Keys before, Keys after) {
  const std::size_t head = std::ranges::mismatch(before, after).in1 - before.begin();
  before = before.subspan(head);
  after = after.subspan(head);
  const std::size_t tail =
      std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend()).first -
      before.rbegin();
  std::vector<Change> changes =
      shortest_edit(before.first(before.size() - tail), after.first(after.size() - tail));
  changes.insert(changes.begin(), head, Change::same);
  changes.insert(changes.end(), tail, Change::same);
  return changes;
}

}  // namespace

std::vector<DiffLine> diff_ir(std::string_view before, std::string_view after) {
  const std::vector<std::string_view> old_lines = lines_of(before);
  const std::vector<std::string_view> new_lines = lines_of(after);
  std::vector<DiffLine> lines;
  std::size_t x = 0;
  std::size_t y = 0;
  for (const Change change : changes_between(keys_of(old_lines), keys_of(new_lines))) {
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
