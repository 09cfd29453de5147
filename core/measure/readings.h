#pragma once

#include <optional>

#include "core/measure/timekeeper.h"
#include "core/telemetry/energy_probe.h"

namespace wattlab::lab {

/// Between polls of a sensor. It bounds how well an edge is placed in time.
inline constexpr Seconds poll_pause{0.004};

/// One poll of a sensor.
struct SensorReading {
  Instant asked;
  Instant answered;
  std::optional<Joules> energy;
  std::optional<Watts> power;
  /// When the driver counted `energy`, if it says.
  std::optional<Instant> counted;
};

SensorReading read_sensor(telemetry::EnergyProbe& probe, Timekeeper& time);

/// A moment at which an energy counter took a new value.
struct Edge {
  Instant time;
  /// How far `time` can be from the true moment.
  Seconds doubt{};
  Joules energy;
};

/// The edge between two polls in a row, if there is one.
std::optional<Edge> find_edge(const SensorReading& before, const SensorReading& now,
                              const telemetry::ProbeInfo& sensor);

/// How long the power reading takes to show a step; a generous guess where that is unknown.
Seconds power_lag(const telemetry::ProbeInfo& sensor);

}  // namespace wattlab::lab
