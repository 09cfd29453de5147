#include "ui/runs/line_diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>

#include "core/base/text.h"

namespace wattlab::ui {
namespace {

using Lines = std::span<const std::string_view>;

/// A letter for each step through two texts: ' ' keeps a line, '-' drops one and '+' adds one.
using Script = std::string;

/// Myers's algorithm. reach[d][i] is how far into `a` a path gets with d edits, i of them drops.
std::optional<Script> shortest_script(Lines a, Lines b) {
  constexpr int most_edits = 1000;
  std::vector<std::vector<long>> reach;
  const auto came_by_adding = [&](long d, long i) {
    return i == 0 || (i < d && reach[d - 1][i - 1] < reach[d - 1][i]);
  };
  const auto start_of = [&](long d, long i) {
    return d == 0 ? 0 : (came_by_adding(d, i) ? reach[d - 1][i] : reach[d - 1][i - 1] + 1);
  };
  const auto trace_back = [&](long d, long i) {
    Script script;
    for (; d > 0; --d) {
      script.append(reach[d][i] - start_of(d, i), ' ');
      script += came_by_adding(d, i) ? '+' : '-';
      if (script.back() == '-') --i;
    }
    script.append(reach[0][0], ' ');
    std::ranges::reverse(script);
    return script;
  };
  for (long d = 0; d <= most_edits; ++d) {
    reach.emplace_back(d + 1);
    for (long i = 0; i <= d; ++i) {
      long x = start_of(d, i);
      long y = x + d - 2 * i;
      for (; x < std::ssize(a) && y < std::ssize(b) && a[x] == b[y]; ++y) ++x;
      reach[d][i] = x;
      if (x == std::ssize(a) && y == std::ssize(b)) return trace_back(d, i);
    }
  }
  return std::nullopt;
}

Script script_between(Lines a, Lines b) {
  std::size_t head = 0;
  std::size_t tail = 0;
  const std::size_t common = std::min(a.size(), b.size());
  while (head < common && a[head] == b[head]) ++head;
  while (head + tail < common && a[a.size() - 1 - tail] == b[b.size() - 1 - tail]) ++tail;
  a = a.subspan(head, a.size() - head - tail);
  b = b.subspan(head, b.size() - head - tail);
  return Script(head, ' ') +
         shortest_script(a, b).value_or(Script(a.size(), '-') + Script(b.size(), '+')) +
         Script(tail, ' ');
}

}  // namespace

std::string line_diff(std::string_view before, std::string_view after) {
  constexpr std::size_t context = 2;
  constexpr int most_lines = 2000;
  constexpr std::size_t longest_line = 300;
  const std::vector<std::string_view> a = split(before, '\n');
  const std::vector<std::string_view> b = split(after, '\n');
  const Script script = script_between(a, b);
  std::string out;
  int lines = 0;
  bool in_hunk = false;
  for (std::size_t step = 0, x = 0, y = 0; step < script.size(); ++step) {
    const std::size_t first = step - std::min(step, context);
    const std::string_view nearby =
        std::string_view(script).substr(first, step - first + context + 1);
    const bool shown = nearby.find_first_not_of(' ') != std::string_view::npos;
    if (shown && ++lines > most_lines) return out + "@ and more\n";
    if (shown && !in_hunk) out += fmt::format("@ line {}\n", y + 1);
    if (shown)
      out +=
          fmt::format("{} {:.{}}\n", script[step], script[step] == '-' ? a[x] : b[y], longest_line);
    in_hunk = shown;
    x += script[step] == '+' ? 0 : 1;
    y += script[step] == '-' ? 0 : 1;
  }
  return out;
}

}  // namespace wattlab::ui
