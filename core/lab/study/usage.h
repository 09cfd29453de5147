#pragma once

#include <functional>
#include <vector>

#include "core/lab/study/energy_total.h"

namespace wattlab::lab {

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
};

/// Reads every sensor while `work` runs. It waits for a new value of each before and after.
Usage measure_usage(const telemetry::EnergyProbes& sensors, Timekeeper& time,
                    const std::function<void()>& work);

}  // namespace wattlab::lab
