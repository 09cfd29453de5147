#include "core/base/result.h"

#include <algorithm>

namespace wattlab {

std::string Failure::text() const {
  std::string lines;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (!lines.empty()) lines += '\n';
    lines += to_string(diagnostic);
  }
  return lines;
}

std::string Failure::message() const {
  const auto error = std::ranges::find(diagnostics, Severity::error, &Diagnostic::severity);
  return error == diagnostics.end() ? text() : error->message;
}

Failure Failure::at(const Location& location) && {
  for (Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.location.file.empty()) diagnostic.location = location;
  }
  return std::move(*this);
}

Failed failed(FailureKind kind, Location location, std::string message) {
  return Failed(Failure{kind, {{std::move(location), Severity::error, std::move(message)}}});
}

Failed failed(Diagnostics diagnostics) {
  return Failed(Failure{FailureKind::bad_input, std::move(diagnostics)});
}

}  // namespace wattlab
