#include "core/base/diagnostic.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/diagnostic_limit.h"

namespace wattlab {

std::string_view to_string(Severity severity) {
  switch (severity) {
    case Severity::note:
      return "note";
    case Severity::warning:
      return "warning";
    case Severity::error:
      break;
  }
  return "error";
}

std::string to_string(const Location& location) {
  const auto [line, column] = location.position;
  if (line == 0) return location.file;
  if (column == 0) return fmt::format("{}:{}", location.file, line);
  return fmt::format("{}:{}:{}", location.file, line, column);
}

std::string to_string(const Diagnostic& diagnostic) {
  const std::string place = to_string(diagnostic.location);
  return fmt::format("{}{}{}: {}", place, place.empty() ? "" : ": ", to_string(diagnostic.severity),
                     diagnostic.message);
}

bool has_errors(const Diagnostics& diagnostics) {
  return std::ranges::any_of(diagnostics,
                             [](const Diagnostic& d) { return d.severity == Severity::error; });
}

void limit_diagnostics(Diagnostics& diagnostics) {
  if (diagnostics.size() < max_diagnostics) return;
  const bool refused = has_errors(diagnostics);
  std::erase_if(diagnostics, [refused](const Diagnostic& diagnostic) {
    return refused && diagnostic.severity != Severity::error;
  });
  if (diagnostics.size() < max_diagnostics) return;
  diagnostics.resize(max_diagnostics);
  diagnostics.push_back(
      {diagnostics.back().location, Severity::note,
       fmt::format("stopped after {} {}", max_diagnostics, refused ? "errors" : "messages")});
}

}  // namespace wattlab
