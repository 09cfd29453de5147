#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/files.h"
#include "core/telemetry/device.h"

namespace wattlab::telemetry {

struct ProbeInfo {
  /// `source` names the sensor and `coverage` says what it includes.
  DeviceInfo device;
  bool has_energy = false;
  bool has_power = false;
  /// How often the sensor takes a new value, where that is known.
  std::optional<Seconds> update_period;
  /// How long power() takes to show 95% of a step, where that is known.
  std::optional<Seconds> power_lag;
};

/// One device's sensor, for a measuring loop. Calls go straight to the driver on the caller's
/// thread, one thread at a time. NVML's energy() takes about 2.5 ms, the others microseconds.
class EnergyProbe {
 public:
  virtual ~EnergyProbe() = default;

  virtual const ProbeInfo& info() const = 0;
  /// A count from an arbitrary start that never wraps. Empty if the read failed or the counter was
  /// reset; a difference across an empty answer means nothing.
  virtual std::optional<Joules> energy() { return std::nullopt; }
  /// The least averaged power that the sensor gives.
  virtual std::optional<Watts> power() { return std::nullopt; }
  virtual Throttle throttle() { return {}; }
  /// Those on the device now, less this one.
  virtual std::vector<ProcessUse> other_processes() { return {}; }
};

/// `device` is "cpu", "ane", a CUDA device's UUID ("GPU-…") or any id that the sampler gives.
/// Fails as unavailable: the error is the reason, and a note after it the remedy.
Result<std::unique_ptr<EnergyProbe>> open_energy_probe(std::string_view device,
                                                       const fs::path& sysroot = "/");

struct EnergyProbes {
  struct Unmeasured {
    DeviceInfo device;
    Absence absence;
  };
  std::vector<std::unique_ptr<EnergyProbe>> probes;
  std::vector<Unmeasured> unmeasured;
};
EnergyProbes open_energy_probes(const fs::path& sysroot = "/");

}  // namespace wattlab::telemetry
