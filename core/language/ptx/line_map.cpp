#include "core/language/ptx/line_map.h"

#include "core/kernel/merge.h"

namespace wattlab::lab {

Position LineMap::origin_of(int ptx_line) const {
  const bool mapped = ptx_line >= 1 && static_cast<std::size_t>(ptx_line) <= origins.size();
  return mapped ? origins[ptx_line - 1] : Position{};
}

Location LineMap::innermost(int ptx_line) const {
  const auto other = in_other_files.find(ptx_line);
  return other != in_other_files.end() ? other->second : Location{path, origin_of(ptx_line)};
}

Location LineMap::outermost(int ptx_line) const {
  const Position origin = origin_of(ptx_line);
  return origin.line != 0 ? Location{path, origin} : innermost(ptx_line);
}

std::vector<LineProfile> by_source_line(std::span<const LineProfile> profile, const LineMap& lines,
                                        std::string_view run) {
  struct Sum {
    LineProfile counts;
    std::uint64_t worst_waste = 0;
  };
  std::map<std::pair<std::string, int>, Sum> sums;
  for (const LineProfile& part : profile) {
    const auto [file, position] = lines.outermost(part.line);
    if (position.line == 0) continue;
    auto& [sum, worst_waste] = sums[{file == run ? "" : file, position.line}];
    sum.add_counts(part);
    // Of a line's accesses, the most wasteful is the one worth seeing.
    const std::uint64_t waste = waste_of(part);
    if (part.lane_addresses.empty() || (!sum.lane_addresses.empty() && waste <= worst_waste))
      continue;
    sum.lane_addresses = part.lane_addresses;
    sum.lane_bytes = part.lane_bytes;
    sum.in_shared_memory = part.in_shared_memory;
    worst_waste = waste;
  }
  std::vector<LineProfile> merged;
  merged.reserve(sums.size());
  for (auto& [place, sum] : sums) {
    std::tie(sum.counts.file, sum.counts.line) = place;
    merged.push_back(std::move(sum.counts));
  }
  return merged;
}

}  // namespace wattlab::lab
