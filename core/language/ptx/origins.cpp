#include "core/language/ptx/origins.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/experiment/sources_beside.h"

namespace wattlab::lab {
namespace {

struct Call {
  std::string_view file;
  Position position;
};

/// Triton writes no `inlined_at`. It tells the calls, innermost first, in a comment:
/// `// standard.py:191:40 @[ kernel.py:11:26 ]`.
std::vector<Call> calls_in_comment(std::string_view line) {
  constexpr std::string_view opening = "@[ ";
  std::vector<Call> calls;
  for (std::size_t at = 0; (at = line.find(opening)) != line.npos;) {
    line.remove_prefix(at + opening.size());
    std::string_view place = line.substr(0, std::min(line.find(" @["), line.find(" ]")));
    std::array<int, 2> numbers{};
    for (int& number : numbers) {
      const std::size_t colon = place.rfind(':');
      number = parse_integer<int>(place.substr(colon + 1)).value_or(0);
      place = place.substr(0, colon);
    }
    calls.push_back({place, {numbers[1], numbers[0]}});
  }
  return calls;
}

}  // namespace

Origins::Origins(const ptx::Module& module, std::string source, const FileFinder& find)
    : module_(module), source_(std::move(source)) {
  for (const auto& [number, path] : module.files) {
    if (std::optional<std::string> found = find(path)) paths_[number] = std::move(*found);
  }
}

std::optional<Location> Origins::of(const ptx::Function& function) const {
  for (const ptx::Statement& statement : function.body) {
    const auto* mark = std::get_if<ptx::SourceMark>(&statement);
    if (mark == nullptr) continue;
    if (!paths_.contains(mark->file)) break;
    return Location{paths_.at(mark->file), mark->source};
  }
  return std::nullopt;
}

LineMap Origins::map(std::string_view text) const {
  const std::vector<std::string_view> parts = split(text, '\n');
  LineMap lines{source_, std::vector<Position>(parts.size())};
  for (const ptx::Function& function : module_.functions) {
    if (function.defined) map_function(function, parts, lines);
  }
  return lines;
}

void Origins::map_function(const ptx::Function& function, std::span<const std::string_view> text,
                           LineMap& lines) const {
  Location origin = of(function).value_or(Location());
  // In a function of the source, a header's code goes on the line that calls it.
  const bool is_in_source = origin.file == source_;
  int next_line = function.position.line;
  std::optional<Location> inlined;
  Position call;
  const auto fill_before = [&](int line) {
    for (; next_line < line; ++next_line) {
      if (inlined) lines.inlined[next_line] = *inlined;
      if (origin.file == source_) {
        lines.origins[next_line - 1] = origin.position;
        if (call.line != 0 && call.line != origin.position.line) lines.calls[next_line] = call;
      } else if (!origin.file.empty()) {
        lines.in_other_files[next_line] = origin;
      }
    }
  };
  const auto move_to = [&](int file, Position place) {
    const auto path = paths_.find(file);
    if (path == paths_.end() || place.line <= 0 || (is_in_source && path->second != source_))
      return false;
    origin = {path->second, place};
    return true;
  };
  const auto move_to_call = [&](const Call& caller) {
    const auto named = std::ranges::find(module_.files, base_name(caller.file),
                                         [](const auto& file) { return base_name(file.path); });
    return named != module_.files.end() && move_to(named->number, caller.position);
  };
  // `inlined_at` names one call. If that was inlined too, an earlier mark has told where.
  std::map<std::pair<int, Position>, Location> callers;
  std::map<std::pair<int, Position>, Position> outermost_calls;
  for (const ptx::Statement& statement : function.body) {
    const auto* mark = std::get_if<ptx::SourceMark>(&statement);
    if (mark == nullptr) continue;
    fill_before(mark->position.line);
    inlined.reset();
    const std::vector<Call> calls = calls_in_comment(text[mark->position.line - 1]);
    call = outermost_calls[{mark->inlined_file, mark->inlined_at}];
    if (const auto path = paths_.find(mark->inlined_file);
        call.line == 0 && path != paths_.end() && path->second == source_) {
      call = mark->inlined_at;
    }
    if (!calls.empty() && is_in_source) call = calls.back().position;
    if (mark->source.line > 0) outermost_calls[{mark->file, mark->source}] = call;
    if (move_to(mark->file, mark->source)) continue;
    if (paths_.contains(mark->file) && mark->source.line > 0)
      inlined = Location{paths_.at(mark->file), mark->source};
    if (!move_to(mark->inlined_file, mark->inlined_at) &&
        !std::ranges::any_of(calls, move_to_call)) {
      const auto caller = callers.find({mark->inlined_file, mark->inlined_at});
      if (caller != callers.end()) origin = caller->second;
    }
    callers[{mark->file, mark->source}] = origin;
  }
  fill_before(function.end.line + 1);
}

std::optional<LineMap> map_lines_beside(const Source& ptx, const ptx::Module& module) {
  const Origins::FileFinder find = std::bind_front(find_beside, ptx.path);
  const Origins any(module, {}, find);
  // The source is the file of the first entry, or failing that of any function.
  std::optional<Location> first;
  for (const ptx::Function& function : module.functions) {
    const std::optional<Location> place = any.of(function);
    if (place && (!first || function.is_entry)) first = place;
    if (place && function.is_entry) break;
  }
  if (!first) return std::nullopt;
  return Origins(module, first->file, find).map(ptx.text);
}

}  // namespace wattlab::lab
