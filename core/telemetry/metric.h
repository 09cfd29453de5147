#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/units.h"

namespace wattlab::telemetry {

enum class Metric : std::uint8_t {
  power,
  utilization,
  memory_used,
  memory_total,
  temperature,
  clock,
  average_power,
  power_limit,
  core_power,
  graphics_power,
  dram_power,
  platform_power,
  energy,
  renderer_utilization,
  memory_clock,
  fan,
  fan_speed,
  pcie_receive,
  pcie_transmit,
  charge,
  throttle,
};
inline constexpr std::size_t metric_count = static_cast<std::size_t>(Metric::throttle) + 1;

enum class Unit { watts, joules, percent, bytes, bytes_per_second, celsius, megahertz, rpm, flags };

struct MetricInfo {
  Metric metric;
  /// The name in JSON and CSV.
  std::string_view key;
  std::string_view label;
  Unit unit;
  /// The smallest difference that a history keeps.
  double resolution;
  /// Every device reports it, or says why it cannot.
  bool basic = false;
};

std::span<const MetricInfo> metrics();
const MetricInfo& describe(Metric metric);
std::optional<Metric> find_metric(std::string_view key);
/// Whether a device could show this. Drivers give such values as 2^32 - 1 for an error.
bool is_possible(Metric metric, double value);
/// With its unit: "121.7 W", "2.52 GiB".
std::string format_value(Metric metric, double value);
/// "0.125 Wh", "1.25 kWh".
std::string format_watt_hours(Joules energy);

/// Why a device runs below the clock that it would choose.
class Throttle {
 public:
  enum Reason : std::uint8_t { power = 1, thermal = 2, power_brake = 4, other = 8 };

  Throttle() = default;
  explicit Throttle(unsigned reasons) : reasons_(reasons) {}

  void add(Reason reason, bool applies = true) { reasons_ |= applies ? unsigned{reason} : 0U; }
  bool any() const { return reasons_ != 0; }
  unsigned bits() const { return reasons_; }
  /// Such as "power limit".
  std::vector<std::string_view> names() const;

 private:
  unsigned reasons_ = 0;
};

/// What one device showed at one moment, in the units of the table of metrics.
class Reading {
 public:
  Reading() { values_.fill(absent); }

  std::optional<double> operator[](Metric metric) const {
    const double value = values_[static_cast<std::size_t>(metric)];
    return std::isnan(value) ? std::nullopt : std::optional(value);
  }
  /// What is not finite is absent.
  void set(Metric metric, std::optional<double> value) {
    values_[static_cast<std::size_t>(metric)] = value && std::isfinite(*value) ? *value : absent;
  }

 private:
  static constexpr double absent = std::numeric_limits<double>::quiet_NaN();
  std::array<double, metric_count> values_;
};

}  // namespace wattlab::telemetry
