#pragma once

#include <functional>

#include "core/base/result.h"
#include "core/measure/timekeeper.h"
#include "core/record/measurement.h"

namespace wattlab::telemetry {
class EnergyProbe;
}

namespace wattlab::lab {

/// Told the fraction done. A runner that stays silent for longer than its timeout is killed.
using Heartbeat = std::function<void(double fraction)>;

/// All that the measuring loop needs of a kernel and its device.
struct Harness {
  Timekeeper& time;
  /// Launches that many times and waits. Gives the total time on the device's clock.
  std::function<Result<Seconds>(int count)> launch;
  /// If set, it comes before each launch, and its time and energy are kept out of the figures.
  std::function<Status()> prepare;
  /// Null where the device has no sensor.
  telemetry::EnergyProbe* probe = nullptr;
  Heartbeat heartbeat;
};

/// Warms up, then takes time and energy from one steady load.
Result<Measurement> run_loop(const Harness& harness, const MeasureOptions& options);

}  // namespace wattlab::lab
