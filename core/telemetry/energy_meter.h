#pragma once

#include <optional>

#include "core/telemetry/sensor.h"

namespace wattlab::telemetry {

/// Unwraps a counter of energy, and tells a wrap from a reset.
class EnergyCounter {
 public:
  /// `range` is where the counter wraps, if it does.
  explicit EnergyCounter(std::optional<Joules> range = std::nullopt) : range_(range) {}

  /// The energy since the first call. Empty when the counter was reset or jumped.
  std::optional<Joules> update(Joules counter, Instant now);
  /// The next value continues the total, whatever it is.
  void restart() { last_.reset(); }

 private:
  std::optional<Joules> range_;
  std::optional<Joules> last_;
  Instant changed_;
  Joules total_;
  std::optional<Watts> peak_;
};

/// Power from a counter of energy.
class EnergyMeter {
 public:
  /// What it means when a counter stands still. A processor always draws something; a part of one
  /// may be switched off.
  enum class Stillness { broken, switched_off };

  explicit EnergyMeter(std::optional<Joules> range = std::nullopt,
                       Stillness stillness = Stillness::broken)
      : counter_(range), stillness_(stillness) {}

  /// Mean power between the counter's last two changes. Empty until it has two values.
  Sensed<std::optional<Watts>> update(const Sensed<Joules>& counter, Instant now);
  void restart();

 private:
  EnergyCounter counter_;
  Stillness stillness_;
  std::optional<Joules> last_;
  Instant changed_;
  std::optional<Watts> power_;
  bool frozen_ = false;
};

void put(Sample& sample, Metric metric, const Sensed<std::optional<Watts>>& power);

}  // namespace wattlab::telemetry
