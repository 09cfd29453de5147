#include "core/measure/energy_gauge.h"

#include <algorithm>

namespace wattlab::lab {
namespace {

/// For clocks and power to rise to the load.
constexpr Seconds least_settling{0.25};
/// Assumed of a sensor that does not say; most are this fast or faster.
constexpr Seconds usual_period{0.1};
constexpr Seconds longest_rest{2.5};
/// A sensor that needs longer than this, beyond the window, is too slow to use.
constexpr Seconds longest_overtime{10};

}  // namespace

EnergyGauge::EnergyGauge(telemetry::EnergyProbe& probe, Timekeeper& time, Seconds window)
    : probe_(probe),
      sensor_(probe.info()),
      time_(time),
      window_(window),
      method_(sensor_.has_energy ? EnergyMethod::counter_edges : EnergyMethod::integrated_power),
      polling_(time.repeat(poll_pause, [this] { poll(); })) {}

void EnergyGauge::poll() {
  constexpr std::size_t polls_per_throttle = 16;
  const SensorReading reading = read_sensor(probe_, time_);
  std::unique_lock lock(mutex_);
  readings_.push_back(reading);
  if (!loaded_ || readings_.size() % polls_per_throttle != 0) return;
  lock.unlock();
  const unsigned reasons = probe_.throttle().bits();
  lock.lock();
  throttle_ = telemetry::Throttle(throttle_.bits() | reasons);
}

Seconds EnergyGauge::rest_needed() const {
  const Seconds period = sensor_.update_period.value_or(usual_period);
  const Seconds needed = sensor_.has_energy ? 2 * period + 4 * poll_pause
                                            : 1.5 * power_lag(sensor_) + usual_period / 2;
  return needed > longest_rest ? Seconds(0) : std::max(needed, usual_period);
}

std::optional<Draw> EnergyGauge::idle(EnergyMethod method) const {
  const std::scoped_lock lock(mutex_);
  if (!rest_ended_ || readings_.empty()) return std::nullopt;
  const Instant start = readings_.front().asked;
  if (method == EnergyMethod::integrated_power) {
    return draw_from_power(between(readings_, after(start, 1.5 * power_lag(sensor_)), *rest_ended_),
                           sensor_);
  }
  // The later half is further from the first launch, but a slow counter has no two edges in it.
  const auto late = between(readings_, start + (*rest_ended_ - start) / 2, *rest_ended_);
  if (const auto draw = draw_from_counter(late, sensor_)) return draw;
  return draw_from_counter(between(readings_, start, *rest_ended_), sensor_);
}

void EnergyGauge::begin_load() {
  marks_ = {{time_.now(), 0}};
  if (!rest_ended_) rest_ended_ = marks_.front().time;
  const std::scoped_lock lock(mutex_);
  loaded_ = true;
}

void EnergyGauge::count(int launches) {
  marks_.push_back({time_.now(), marks_.back().launches + launches});
}

Seconds EnergyGauge::settling_time(EnergyMethod method) const {
  // Twice the time to 95% leaves a quarter of a percent of the step.
  return std::max(least_settling,
                  method == EnergyMethod::counter_edges ? Seconds(0) : 2 * power_lag(sensor_));
}

std::span<const SensorReading> EnergyGauge::steady_readings(Seconds settling) const {
  const auto settled =
      std::ranges::lower_bound(marks_, after(marks_.front().time, settling), {}, &LaunchMark::time);
  if (settled == marks_.end()) return {};
  return between(readings_, settled->time, marks_.back().time);
}

std::optional<Draw> EnergyGauge::steady_draw(EnergyMethod method) const {
  const auto readings = steady_readings(settling_time(method));
  const auto draw = method == EnergyMethod::counter_edges ? draw_from_counter(readings, sensor_)
                                                          : draw_from_power(readings, sensor_);
  if (!draw || draw->power <= Watts(0)) return std::nullopt;
  // One batch is as good as many values. Its tail, a moment later, is not a batch.
  const bool is_enough = sensor_.batch_period
                             ? draw->length() >= std::max(window_ / 2, usual_period)
                             : draw->updates >= least_updates;
  return is_enough ? draw : std::nullopt;
}

bool EnergyGauge::counter_is_stuck() const {
  const Seconds timeout = sensor_.update_period ? 5 * *sensor_.update_period
                                                : 2 * sensor_.batch_period.value_or(Seconds(1.25));
  const auto readings = between(readings_, marks_.front().time, marks_.back().time);
  return marks_.back().time - marks_.front().time > std::max(timeout, least_settling) &&
         std::ranges::all_of(readings, [&](const SensorReading& reading) {
           return reading.energy == readings.front().energy;
         });
}

double EnergyGauge::fraction_done() const {
  return Seconds(marks_.back().time - marks_.front().time) / (settling_time(method_) + window_);
}

bool EnergyGauge::has_seen_enough() {
  const Instant now = marks_.back().time;
  if (now < next_look_) return false;
  const std::scoped_lock lock(mutex_);
  if (method_ == EnergyMethod::counter_edges && counter_is_stuck()) {
    if (!sensor_.has_power) return true;
    method_ = EnergyMethod::integrated_power;
  }
  if (settling_time(method_) > longest_overtime) return true;
  const auto readings = steady_readings(settling_time(method_));
  const Seconds steady = readings.empty() ? Seconds(0) : now - readings.front().asked;
  if (steady >= window_ && steady_draw(method_)) return true;
  // Looking costs time in which the device stands idle.
  next_look_ =
      after(now, steady < window_ ? std::min(window_ - steady, least_settling) : usual_period);
  return marks_.size() > 2 &&
         now - marks_[1].time > settling_time(method_) + window_ + longest_overtime;
}

std::optional<LoadReading> EnergyGauge::load() const {
  const std::scoped_lock lock(mutex_);
  std::optional<Draw> draw = steady_draw(method_);
  if (!draw) draw = steady_draw(EnergyMethod::integrated_power);
  const auto cost = draw ? cost_of_launch(*draw, marks_) : std::nullopt;
  if (!cost) return std::nullopt;
  LoadReading reading{*draw, *cost};
  if (draw->method == EnergyMethod::counter_edges) {
    const Seconds settling = std::max(least_settling, power_lag(sensor_));
    if (const auto other = draw_from_power(steady_readings(settling), sensor_)) {
      reading.second_opinion = other->power;
    }
  }
  return reading;
}

telemetry::Throttle EnergyGauge::throttle() const {
  const std::scoped_lock lock(mutex_);
  return throttle_;
}

}  // namespace wattlab::lab
