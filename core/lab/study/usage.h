#pragma once

#include <functional>
#include <vector>

#include "core/lab/phases/phases.h"
#include "core/lab/study/energy_total.h"

namespace wattlab::lab {

class PhaseLedger;

/// Slower than the measuring loop's polling, since a program may run for days.
inline constexpr Seconds program_poll_pause = 2.5 * poll_pause;

struct DeviceUsage {
  telemetry::DeviceInfo device;
  std::optional<EnergyUse> use;
  NoEnergy no_energy;
};

/// What the machine spent while something ran.
struct Usage {
  Seconds wall_time{};
  std::vector<DeviceUsage> devices;
  /// Each names its device.
  std::vector<Caveat> caveats;
  Phases phases;
  /// On this machine's clock. A session does not keep it.
  Instant started;
};

/// Reads every sensor while `work` runs. It waits for a new value of each before and after. A
/// ledger gets the readings too.
Usage measure_usage(const telemetry::EnergyProbes& sensors, Timekeeper& time,
                    const std::function<void()>& work, PhaseLedger* ledger = nullptr);

}  // namespace wattlab::lab
