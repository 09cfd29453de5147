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
  /// The counter may come in uneven batches, up to this far apart.
  std::optional<Seconds> batch_period;
  /// The device is split into instances, and the sensor covers them all.
  bool is_partitioned = false;
  /// The driver refuses to list the processes on the device.
  bool hides_processes = false;
};

/// One device's sensor, for a measuring loop. Calls go straight to the driver on the caller's
/// thread, one thread at a time. The energy() of NVML and IOReport takes about 3 ms.
class EnergyProbe {
 public:
  virtual ~EnergyProbe() = default;

  virtual const ProbeInfo& info() const = 0;
  /// A count from an arbitrary start that never wraps. Empty if the read failed or the counter was
  /// reset; a difference across an empty answer means nothing.
  virtual std::optional<Joules> energy() { return std::nullopt; }
  /// When the driver counted what energy() last gave, if it says.
  virtual std::optional<Instant> counted_at() const { return std::nullopt; }
  /// The least averaged power that the sensor gives.
  virtual std::optional<Watts> power() { return std::nullopt; }
  virtual Throttle throttle() { return {}; }
  /// Those on the device now, less this one, which must be on it. A pid of 0 is not known.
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
