#include "core/language/cuda_cpp/origins.h"

#include <algorithm>

#include "core/language/cuda_cpp/compilers.h"

namespace wattlab::lab {

Origins::Origins(const ptx::Module& module, std::span<const Source> files)
    : module_(module), source_(files.front().path) {
  for (const auto& [number, path] : module.files) {
    auto file = std::ranges::find(files, full_path(path),
                                  [](const Source& one) { return full_path(one.path); });
    // The compilers escape some letters in the names of folders.
    const std::string name = fs::path(path).filename();
    if (file == files.end() && path.find_first_of("\\'") != path.npos) {
      file = std::ranges::find(
          files, name, [](const Source& one) { return fs::path(one.path).filename().string(); });
    }
    if (name == input_name(files.front()) && (file == files.end() || name == path)) {
      paths_[number] = source_;
    } else if (file != files.end()) {
      paths_[number] = file->path;
    }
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

LineMap Origins::map(std::size_t line_count) const {
  LineMap lines{source_, std::vector<Position>(line_count)};
  for (const ptx::Function& function : module_.functions) {
    if (!function.defined) continue;
    Location origin = of(function).value_or(Location());
    // In a function of the source, a header's code goes on the line that calls it.
    const bool is_in_source = origin.file == source_;
    int next_line = function.position.line;
    const auto fill_before = [&](int line) {
      for (; next_line < line; ++next_line) {
        if (origin.file == source_) {
          lines.origins[next_line - 1] = origin.position;
        } else if (!origin.file.empty()) {
          lines.in_other_files[next_line] = origin;
        }
      }
    };
    const auto move_to = [&](int file, Position place) {
      const auto path = paths_.find(file);
      if (path == paths_.end() || place.line == 0 || (is_in_source && path->second != source_))
        return false;
      origin = {path->second, place};
      return true;
    };
    for (const ptx::Statement& statement : function.body) {
      const auto* mark = std::get_if<ptx::SourceMark>(&statement);
      if (mark == nullptr) continue;
      fill_before(mark->position.line);
      if (!move_to(mark->file, mark->source)) move_to(mark->inlined_file, mark->inlined_at);
    }
    fill_before(function.end.line + 1);
  }
  return lines;
}

}  // namespace wattlab::lab
