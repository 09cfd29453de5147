#include "core/session/import/losses.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/session/import/rows.h"

namespace wattlab::session::importing {

void Losses::report(const Source& log, Diagnostics& remarks) const {
  const auto warn = [&](const LeftOut& parts, std::string message) {
    if (parts.count == 0) return;
    remarks.push_back({locate(log, parts.first), Severity::warning, std::move(message)});
  };
  warn(messages,
       fmt::format("left out {} of text among the readings", counted(messages.count, "line")));
  warn(cut_lines,
       fmt::format("this line is cut short or runs into the next, and was left out{}",
                   cut_lines.count > 1 ? fmt::format(", with {} more", cut_lines.count - 1) : ""));
  for (const telemetry::MetricInfo& info : telemetry::metrics()) {
    const auto metric = static_cast<std::size_t>(info.metric);
    for (const auto& [cells, fault] :
         {std::pair(impossible[metric], "an impossible"), {unreadable[metric], "not a"}}) {
      warn(cells,
           fmt::format(
               "{} is {} reading of {}; left out {} of this kind{}",
               cells.first.empty() ? "an empty cell" : cited(cells.first), fault,
               to_lower(info.label), counted(cells.count, "cell"),
               info.metric == telemetry::Metric::power ? ", and no joules are counted there" : ""));
    }
  }
}

bool tells_of_fault(std::string_view cell) {
  const std::string text = to_lower(cell);
  return std::ranges::any_of(std::array{"err", "lost", "reset"},
                             [&](const char* word) { return text.find(word) != text.npos; });
}

}  // namespace wattlab::session::importing
