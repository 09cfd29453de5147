#include "core/base/diff.h"

#include <algorithm>

namespace wattlab {
namespace {

constexpr int max_edits = 1500;

using Lines = std::span<const std::string_view>;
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
std::vector<Change> shortest_edit(Lines before, Lines after) {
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

}  // namespace

std::vector<Change> changes_between(Lines before, Lines after) {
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

}  // namespace wattlab
