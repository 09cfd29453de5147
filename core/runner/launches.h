#pragma once

#include "core/measure/measure.h"
#include "core/record/run.h"

namespace wattlab::lab {

struct FirstLaunch {
  /// Of all the launches together, or why one failed.
  Result<Seconds> time;
  /// Counts are summed over the launches, and of their resources the greatest need is kept.
  Report report;
  /// Empty if there is only one.
  std::vector<LaunchRecord> launches;
};

/// Makes the request's launches once, one at a time.
FirstLaunch launch_once(Kernel& kernel, const CompileRequest& request);

/// Measures one of several launches alone, starting from what the earlier ones leave.
Result<Measurement> measure_alone(Kernel& kernel, std::size_t launch,
                                  std::span<const Argument> arguments, Backend& backend,
                                  const MeasureOptions& options, const Heartbeat& heartbeat);

}  // namespace wattlab::lab
