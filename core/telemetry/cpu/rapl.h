#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/telemetry/energy_meter.h"

namespace wattlab::telemetry {

/// The processor's energy counters, from powercap or from AMD's hwmon drivers. Packages add up to
/// `power`; the zones within them, and DRAM beside them, are metrics of their own.
class Rapl {
 public:
  explicit Rapl(const fs::path& root);

  bool has_packages() const;
  bool is_readable() const;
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
  void add_powercap_zones(const fs::path& root, std::string_view vendor);
  void prefer_hwmon_sockets(const fs::path& root);
  void read_limit(Instant now);

  std::vector<Zone> zones_;
  std::optional<double> limit_;
  std::optional<Instant> limit_read_;
  Absence why_none_;
  bool has_lone_core_ = false;
};

}  // namespace wattlab::telemetry
