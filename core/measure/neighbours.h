#pragma once

#include <optional>

#include "core/base/units.h"

namespace wattlab::lab {

/// Processor time so far, summed over the cores. All are zero where the system does not say.
struct CpuUse {
  Seconds busy{};
  Seconds idle{};
  /// The part of `busy` that this process took.
  Seconds own{};
};

CpuUse read_cpu_use();

/// The part of the processor that other processes took, if it was enough to disturb a measurement.
std::optional<Percent> share_of_others(const CpuUse& before, const CpuUse& now);

/// Returns once the parent process has gone to sleep, or after `longest`. A window that is drawing
/// the kernel's answer would take a core from its measurement.
void let_parent_settle(Seconds longest);

}  // namespace wattlab::lab
