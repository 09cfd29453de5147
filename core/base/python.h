#pragma once

#include <cstdlib>
#include <ranges>
#include <string>

#include "core/base/result.h"

namespace wattlab {

/// The user's Python, for references and Triton.
inline std::string python_interpreter() {
  const char* chosen = std::getenv("WATTLAB_PYTHON");
  return chosen != nullptr && *chosen != '\0' ? chosen : "python3";
}

/// An exception in `file`, at the first of its traceback's places, which go from the inside out.
inline Failed python_error(std::string message, const std::vector<Location>& places,
                           const std::string& file) {
  constexpr std::size_t most_callers = 5;
  Diagnostics diagnostics{
      {places.empty() ? Location{file} : places.front(), Severity::error, std::move(message)}};
  for (const Location& caller : places | std::views::drop(1) | std::views::take(most_callers))
    diagnostics.push_back({caller, Severity::note, "called from here"});
  return failed(std::move(diagnostics));
}

}  // namespace wattlab
