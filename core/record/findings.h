#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/kernel/report.h"

// What a profile means. The unit of cost is one turn of a warp: an instruction, one more pass over
// the banks, or one more sector.

namespace wattlab {

struct ProfileFinding {
  /// As in LineProfile.
  std::string file;
  int line = 0;
  std::string sentence;
};

/// All the turns that a line takes.
double cost_of(const LineProfile& line);
/// The line's greatest waste, if it has any.
std::optional<ProfileFinding> finding_of(const LineProfile& line);
/// The kind of waste that costs most over all the lines, told at its worst line. Passes over one
/// that is less than a hundredth of the kernel's cost.
std::optional<ProfileFinding> worst_finding(std::span<const LineProfile> profile);

/// Of the five lines that waste most, the worst first. Each wastes a hundredth of the whole or
/// more.
std::vector<ProfileFinding> worst_lines(std::vector<LineProfile> profile);

/// The profile of PTX whose source lies beside it counts everything twice: by the source's lines,
/// and by its own, which then name the PTX as their file. This takes the two apart.
struct ProfileLevels {
  std::vector<LineProfile> source;
  std::vector<LineProfile> ptx;

  ProfileLevels(std::span<const LineProfile> profile, std::string_view run_file);
};

}  // namespace wattlab
