#include "core/measure/readings.h"

#include <algorithm>

namespace wattlab::lab {

SensorReading read_sensor(telemetry::EnergyProbe& probe, Timekeeper& time) {
  SensorReading reading{.asked = time.now()};
  if (probe.info().has_energy) reading.energy = probe.energy();
  reading.answered = time.now();
  reading.counted = probe.counted_at();
  if (probe.info().has_power) reading.power = probe.power();
  return reading;
}

std::optional<Edge> find_edge(const SensorReading& before, const SensorReading& now,
                              const telemetry::ProbeInfo& sensor) {
  if (!before.energy || !now.energy || *now.energy < *before.energy) return std::nullopt;
  // A new stamp on an old value says that nothing was drawn.
  constexpr Seconds doubt_of_stamp{0.001};
  if (now.counted > before.counted) return Edge{*now.counted, doubt_of_stamp, *now.energy};
  if (*now.energy == *before.energy) return std::nullopt;
  // The value that was read is never older than one update.
  const Instant earliest = sensor.update_period
                               ? std::max(before.asked, after(now.asked, -*sensor.update_period))
                               : before.asked;
  const Seconds doubt = Seconds(now.answered - earliest) / 2;
  return Edge{after(earliest, doubt), doubt, *now.energy};
}

Seconds power_lag(const telemetry::ProbeInfo& sensor) {
  return std::max(sensor.power_lag.value_or(Seconds(1)), sensor.update_period.value_or(Seconds(0)));
}

}  // namespace wattlab::lab
