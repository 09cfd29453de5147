#pragma once

#include <optional>

#include "core/measure/draw.h"

namespace wattlab::lab {

/// What a device drew while a program ran.
struct EnergyUse {
  Joules energy;
  Joules error;
  Watts mean_power;
  /// The highest mean over about a tenth of a second, or over one update of a slower sensor.
  Watts peak_power;
  EnergyMethod method = EnergyMethod::counter_edges;
  int updates = 0;
};

/// Adds up a sensor's readings over a stretch of any length, in constant memory.
class EnergyTotal {
 public:
  explicit EnergyTotal(telemetry::ProbeInfo sensor) : sensor_(std::move(sensor)) {}

  /// Readings must come from before the start until after the end.
  void add(const SensorReading& reading);
  void start(Instant time) { start_ = time; }
  void end(Instant time) { end_ = time; }

  /// Whether the sensor has shown all that happened until `time`.
  bool has_caught_up_with(Instant time) const;
  /// Empty if the stretch was too short for the sensor, or the sensor failed for much of it.
  std::optional<EnergyUse> use() const;
  /// If the sensor's power readings contradict its counter.
  std::optional<Caveat> disagreement() const;

 private:
  struct Sum {
    Joules energy;
    Joules error;
    Seconds covered{};
    int pieces = 0;
    Watts peak;
    std::optional<Watts> lowest;
    Joules recent_energy;
    Seconds recent_time{};
  };

  /// Counts the part of a piece of time that lies inside the stretch.
  void count(Sum& sum, Instant from, Instant to, Joules energy, Seconds doubt) const;
  void count_edge(const Edge& edge);
  std::optional<EnergyUse> use_of(const Sum& sum, EnergyMethod method) const;
  /// A reading of power speaks of this long ago.
  Seconds power_delay() const { return power_lag(sensor_) / 2; }

  telemetry::ProbeInfo sensor_;
  std::optional<Instant> start_;
  std::optional<Instant> end_;
  std::optional<SensorReading> last_;
  /// The counter's latest edge, or its first value until there is one.
  std::optional<Edge> mark_;
  bool seen_edge_ = false;
  /// What a counter that comes in batches gained before the start, and in how long.
  Joules resting_energy_;
  Seconds resting_time_{};
  Sum by_counter_;
  Sum by_power_;
};

}  // namespace wattlab::lab
