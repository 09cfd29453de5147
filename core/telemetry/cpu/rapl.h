#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/telemetry/energy_meter.h"

namespace wattlab::telemetry {

/// The processor's energy counters under sys/class/powercap. Packages add up to `power`; the zones
/// within them, and DRAM beside them, are metrics of their own.
class Rapl {
 public:
  explicit Rapl(const fs::path& root);

  void read(Instant now, Sample& sample);
  void restart();
  Sensed<std::unique_ptr<EnergyProbe>> open_probe(const DeviceInfo& device) const;

 private:
  struct Zone {
    Metric metric;
    fs::path counter;
    std::optional<Joules> range;
    EnergyMeter meter;
  };
  void read_limit(Instant now);

  std::vector<Zone> zones_;
  std::optional<double> limit_;
  std::optional<Instant> limit_read_;
  Absence why_none_;
};

}  // namespace wattlab::telemetry
