#pragma once

#include <mutex>
#include <vector>

#include "core/measure/draw.h"

namespace wattlab::lab {

/// A steady load, as the sensor saw it.
struct LoadReading {
  Draw draw;
  LaunchCost cost;
  /// What the power reading said, where the draw comes from the counter.
  std::optional<Watts> second_opinion;
};

/// Polls a sensor beside the measuring loop, so that no read leaves the device waiting.
class EnergyGauge {
 public:
  EnergyGauge(telemetry::EnergyProbe& probe, Timekeeper& time, Seconds window);

  /// How long the device must rest, from the gauge's start, for idle() to have an answer.
  Seconds rest_needed() const;
  /// The draw at the end of the rest, which is from the gauge's start to the first load.
  std::optional<Draw> idle(EnergyMethod method) const;

  /// A load starts now, in place of any earlier one.
  void begin_load();
  /// That many more launches have finished.
  void count(int launches);
  /// True once the load has lasted long enough for an answer, or to know that none will come.
  bool has_seen_enough();
  double fraction_done() const;
  /// Empty if the sensor gave too few values.
  std::optional<LoadReading> load() const;

  /// The reasons that were seen at any time during a load.
  telemetry::Throttle throttle() const;

 private:
  void poll();
  Seconds settling_time(EnergyMethod method) const;
  /// From the first pause between batches after `settling`, to the last.
  std::span<const SensorReading> steady_readings(Seconds settling) const;
  bool counter_is_stuck() const;
  std::optional<Draw> steady_draw(EnergyMethod method) const;

  telemetry::EnergyProbe& probe_;
  const telemetry::ProbeInfo sensor_;
  Timekeeper& time_;
  const Seconds window_;
  EnergyMethod method_;
  std::optional<Instant> rest_ended_;
  std::vector<LaunchMark> marks_;
  Instant next_look_;

  mutable std::mutex mutex_;
  std::vector<SensorReading> readings_;
  bool loaded_ = false;
  telemetry::Throttle throttle_;
  std::unique_ptr<Timekeeper::Repetition> polling_;
};

}  // namespace wattlab::lab
