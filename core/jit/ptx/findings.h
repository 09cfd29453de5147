#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/kernel/report.h"

// What a profile means. The unit of cost is one turn of a warp: an instruction, one more pass over
// the banks, or one more sector.

namespace wattlab {

struct Finding {
  int line = 0;
  /// The turns that the line would not need at its best.
  double waste = 0;
  std::string sentence;
};

/// All the turns that a line takes.
double cost_of(const LineProfile& line);
/// The line's greatest waste, if it has any.
std::optional<Finding> finding_of(const LineProfile& line);
/// Passes over waste that is less than a hundredth of the kernel's cost.
std::optional<Finding> worst_finding(std::span<const LineProfile> profile);

}  // namespace wattlab
