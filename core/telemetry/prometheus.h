#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/telemetry/device.h"

namespace wattlab::telemetry {

/// The energy that a device has used since its first sample. It never falls.
class EnergyTally {
 public:
  void add(Timestamp time, const Reading& reading);
  /// Power is not summed over the time up to the next sample.
  void interrupt() { last_power_time_.reset(); }
  /// The next value of the counter is not compared with the last.
  void forget_counter() { counter_.reset(); }
  /// Empty until the device has given power or energy.
  std::optional<Joules> total() const { return total_; }

 private:
  std::optional<Joules> total_;
  /// The device's counter is exact but read seldom, so power fills in since it last moved.
  Joules at_counter_;
  Joules since_counter_;
  std::optional<Joules> counter_;
  std::optional<Timestamp> last_power_time_;
};

/// The latest readings, in Prometheus's text format.
class PrometheusPage {
 public:
  static constexpr const char* content_type = "text/plain; version=0.0.4; charset=utf-8";

  /// `interval` is that of the ticks. Readings that have missed a few are no longer given.
  explicit PrometheusPage(Seconds interval) : fresh_for_(2 * interval + Seconds(2)) {}

  void record(const Tick& tick, Instant now);
  std::string text(Instant now) const;

 private:
  struct Device {
    DeviceInfo info;
    Reading reading;
    /// Empty unless it was active when it last answered.
    std::optional<Instant> read;
    EnergyTally energy;
  };

  Seconds fresh_for_;
  std::vector<Device> devices_;
};

}  // namespace wattlab::telemetry
