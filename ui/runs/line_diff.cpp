#include "ui/runs/line_diff.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/diff.h"
#include "core/base/text.h"

namespace wattlab::ui {

std::string line_diff(std::string_view before, std::string_view after) {
  constexpr std::size_t context = 2;
  constexpr int most_lines = 2000;
  constexpr std::size_t longest_line = 300;
  const std::vector<std::string_view> a = split(before, '\n');
  const std::vector<std::string_view> b = split(after, '\n');
  std::string script;
  std::ranges::transform(changes_between(a, b), std::back_inserter(script), mark_of);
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
