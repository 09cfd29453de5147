#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wattlab {

/// Lines and columns count from 1; 0 means unknown. A column counts bytes.
struct Position {
  int line = 0;
  int column = 0;

  auto operator<=>(const Position&) const = default;
};

struct Location {
  std::string file;
  Position position;

  bool operator==(const Location&) const = default;
};

enum class Severity { note, warning, error };

struct Diagnostic {
  Location location;
  Severity severity = Severity::error;
  std::string message;

  bool operator==(const Diagnostic&) const = default;
};

using Diagnostics = std::vector<Diagnostic>;

std::string_view to_string(Severity severity);
/// `file:line:column`, less the parts that are unknown.
std::string to_string(const Location& location);
/// `file:line:column: error: message`
std::string to_string(const Diagnostic& diagnostic);

bool has_errors(const Diagnostics& diagnostics);

}  // namespace wattlab
