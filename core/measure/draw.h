#pragma once

#include <optional>
#include <span>

#include "core/measure/readings.h"
#include "core/record/measurement.h"

namespace wattlab::lab {

/// A device's mean power over a stretch of time.
struct Draw {
  Watts power;
  Watts error;
  Instant from;
  Instant to;
  int updates = 0;
  EnergyMethod method = EnergyMethod::counter_edges;

  Seconds length() const { return to - from; }
};

/// The readings taken from `from` to `to`.
std::span<const SensorReading> between(std::span<const SensorReading> readings, Instant from,
                                       Instant to);

/// From edge to edge of the counter. Empty if it did not change twice without a break.
std::optional<Draw> draw_from_counter(std::span<const SensorReading> readings,
                                      const telemetry::ProbeInfo& sensor);
/// The integral of the power readings, which must have settled.
std::optional<Draw> draw_from_power(std::span<const SensorReading> readings,
                                    const telemetry::ProbeInfo& sensor);

/// How many launches had finished by a moment.
struct LaunchMark {
  Instant time;
  double launches = 0;
};

/// What one launch of a steady load costs.
struct LaunchCost {
  Joules energy;
  Joules error;
  /// On the wall clock, gaps included.
  Seconds time{};
};

/// `marks` are in order, and span the draw. Empty if nothing was launched during it.
std::optional<LaunchCost> cost_of_launch(const Draw& draw, std::span<const LaunchMark> marks);

/// Fewer values of a sensor than this give no energy.
inline constexpr int least_updates = 5;

}  // namespace wattlab::lab
