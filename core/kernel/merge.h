#pragma once

#include "core/kernel/report.h"

namespace wattlab {

/// Adds what was said of one more launch. Counts add up, and of resources the worst stays.
void merge(Report& report, Report more);

}  // namespace wattlab
