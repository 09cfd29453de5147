#include "core/language/cuda_cpp/compilers.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/ptx/parser/lexer.h"

namespace wattlab::lab {
namespace {

/// Reads "k.cu(12)", "k.cu:12:3" and "k.cu:12".
std::optional<Location> read_place(std::string_view text) {
  const auto take_number = [&text](char separator) -> std::optional<int> {
    const std::size_t at = text.rfind(separator);
    const auto number =
        at == std::string_view::npos ? std::nullopt : parse_integer<int>(text.substr(at + 1));
    if (number) text = text.substr(0, at);
    return number;
  };
  const bool bracketed = text.ends_with(')');
  if (bracketed) text.remove_suffix(1);
  const auto last = take_number(bracketed ? '(' : ':');
  if (!last) return std::nullopt;
  const auto line = bracketed ? std::nullopt : take_number(':');
  return Location{std::string(text), line ? Position{*line, *last} : Position{*last, 0}};
}

/// Reads "place: error: why", where the kind may also be "warning #177-D" or "fatal error".
std::optional<Diagnostic> read_line(std::string_view line) {
  if (line.starts_with(' ')) return std::nullopt;
  for (std::size_t at = 0; (at = line.find(": ", at)) != std::string_view::npos; at += 2) {
    const std::size_t end = line.find(": ", at + 2);
    if (end == std::string_view::npos) break;
    const std::string_view kind = line.substr(at + 2, end - at - 2);
    const bool error = kind.starts_with("error") || kind.ends_with("error");
    const auto place = read_place(line.substr(0, at));
    if (place && (error || kind.starts_with("warning"))) {
      return Diagnostic{*place, error ? Severity::error : Severity::warning,
                        std::string(line.substr(end + 2))};
    }
  }
  return std::nullopt;
}

}  // namespace

std::string input_name(const Source& source) {
  std::string stem = fs::path(source.path).stem().string().substr(0, 64);
  std::ranges::replace_if(stem, [](char c) { return !ptx::is_name_character(c) || c == '$'; }, '_');
  return (stem.empty() ? "kernel" : stem) + ".cu";
}

Diagnostics read_compiler_log(std::string_view log, const Source& source) {
  const std::string input = input_name(source);
  Diagnostics diagnostics;
  for (const std::string_view line : split(log, '\n')) {
    if (auto diagnostic = read_line(line)) {
      if (diagnostic->location.file == input) diagnostic->location.file = source.path;
      diagnostics.push_back(std::move(*diagnostic));
    } else if (trim(line) == "^" && !diagnostics.empty()) {
      // The caret is under a copy of the line, which is indented by two.
      int& column = diagnostics.back().location.position.column;
      if (column == 0) column = std::max(static_cast<int>(line.find('^')) - 1, 1);
    }
  }
  return diagnostics;
}

}  // namespace wattlab::lab
