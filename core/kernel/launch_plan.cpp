#include "core/kernel/launch_plan.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/text.h"

namespace wattlab {
namespace {

std::string count_of(const std::optional<Dim3>& size, std::string_view noun) {
  if (!size) return fmt::format("as many {}s as the arguments need", noun);
  if (size->volume() == size->x) return counted(size->x, noun);
  return fmt::format("{} × {} × {} {}s", size->x, size->y, size->z, noun);
}

std::string buffers_that(const PlannedKernel& kernel, bool PlannedBuffer::* holds) {
  std::vector<std::string> names;
  for (const PlannedBuffer& buffer : kernel.buffers) {
    if (buffer.*holds) names.push_back(fmt::format("{}: {}", buffer.name, buffer.type));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

/// Such as "4, 5, 8-12".
std::string as_ranges(const std::vector<int>& lines) {
  std::vector<std::string> parts;
  for (std::size_t first = 0; first < lines.size();) {
    std::size_t last = first;
    while (last + 1 < lines.size() && lines[last + 1] == lines[last] + 1) ++last;
    if (last == first + 1) last = first;
    parts.push_back(last == first ? std::to_string(lines[first])
                                  : fmt::format("{}-{}", lines[first], lines[last]));
    first = last + 1;
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

std::vector<PlanRow> rows_of(const PlannedKernel& kernel) {
  std::vector<PlanRow> rows{
      {"Method", kernel.method},
      {"Runs", kernel.is_conditional ? "only if the host chooses it" : ""},
      {"Runs", kernel.launches > 1 ? counted(kernel.launches, "time") : ""},
      {"Grid", count_of(kernel.grid, "block")},
      {"Block", count_of(kernel.block, "thread")},
      {"Shared", kernel.shared_bytes > 0 ? format_bytes(kernel.shared_bytes) : ""},
      {"Reads", buffers_that(kernel, &PlannedBuffer::is_read)},
      {"Writes", buffers_that(kernel, &PlannedBuffer::is_written)},
      {kernel.lines.size() == 1 ? "Line" : "Lines", as_ranges(kernel.lines)}};
  std::erase_if(rows, [](const PlanRow& row) { return row.text.empty(); });
  return rows;
}

std::string as_comment(const LaunchPlan& plan) {
  std::string text = fmt::format("// Launch plan: {}\n", counted(plan.kernels.size(), "kernel"));
  for (const PlannedKernel& kernel : plan.kernels) {
    text += fmt::format("//\n// {}\n", kernel.entry);
    for (PlanRow& row : rows_of(kernel)) {
      // ptxas takes only ASCII, even in a comment, and a name may hold anything.
      constexpr std::string_view times = "×";
      for (std::size_t at = 0; (at = row.text.find(times, at)) != std::string::npos;) {
        row.text.replace(at, times.size(), "x");
      }
      std::ranges::replace_if(row.text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
      text += fmt::format("//   {:8}{}\n", row.label, row.text);
    }
  }
  return text;
}

}  // namespace wattlab
