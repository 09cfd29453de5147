#pragma once

#include "core/kernel/report.h"

namespace wattlab {

/// The sectors and passes that a line's accesses take beyond those that they need.
std::uint64_t waste_of(const LineProfile& line);

/// Adds what was said of one more launch. Counts add up, and of resources the worst stays.
void merge(Report& report, Report more);

}  // namespace wattlab
