#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/telemetry/sensor.h"

namespace wattlab::telemetry {

/// The channels of a driver that measure one part of the machine.
struct RailName {
  std::string_view driver;
  /// A closing * stands for any ending.
  std::string_view label;
  Coverage coverage = Coverage::rail;
};

/// Power that the kernel gives as it is, and not as a count of energy: the sum of some channels of
/// hwmon or iio.
class PowerRails {
 public:
  struct Channel {
    std::string driver;
    std::string label;
    /// Power, or voltage and current.
    std::vector<fs::path> factors;
    /// Of their product.
    double units_in_a_watt = 1;
  };

  /// Those of the first of `names` that the machine has.
  static std::optional<PowerRails> find(const fs::path& root, std::span<const RailName> names);
  /// What goes into a Jetson module.
  static std::optional<PowerRails> find_input(const fs::path& root);

  /// Such as "ina3221 VDD_GPU_SOC".
  std::string source() const;
  Coverage coverage() const { return coverage_; }
  Sensed<double> read_watts() const;
  Sensed<std::unique_ptr<EnergyProbe>> open_probe(const DeviceInfo& device) const;

 private:
  std::vector<Channel> channels_;
  Coverage coverage_ = Coverage::rail;
};

}  // namespace wattlab::telemetry
