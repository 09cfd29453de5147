#include "core/experiment/sources_beside.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/experiment/resolve.h"

namespace wattlab::lab {

std::string_view base_name(std::string_view path) {
  return path.substr(path.find_last_of("/\\") + 1);
}

std::optional<std::string> find_beside(const fs::path& neighbour, const std::string& named) {
  std::vector<fs::path> names{base_name(named)};
  // A path that leads down from here comes first. One that leads elsewhere is not followed.
  const fs::path whole = fs::path(named).lexically_normal();
  if (whole.is_relative() && std::ranges::count(whole, "..") == 0)
    names.insert(names.begin(), whole);
  for (const fs::path& name : names) {
    fs::path path = neighbour.parent_path() / name;
    if (std::error_code ignored; path != neighbour && fs::is_regular_file(path, ignored))
      return path;
  }
  return std::nullopt;
}

std::set<fs::path> find_sources_beside(const Source& ptx) {
  constexpr std::string_view directive = ".file";
  std::set<fs::path> sources;
  std::string_view rest = ptx.text;
  for (std::size_t count = 0, at = 0;
       count < max_job_files && (at = rest.find(directive)) != rest.npos; ++count) {
    rest.remove_prefix(at + directive.size());
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(line.size());
    const std::vector<std::string_view> parts = split(line, '"');
    if (parts.size() < 3) continue;
    if (const auto found = find_beside(ptx.path, std::string(parts[1]))) sources.insert(*found);
  }
  return sources;
}

}  // namespace wattlab::lab
