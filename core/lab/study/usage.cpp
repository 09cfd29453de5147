#include "core/lab/study/usage.h"

#include <algorithm>
#include <deque>
#include <mutex>

namespace wattlab::lab {
namespace {

/// One sensor, polled for as long as this lives.
class Watch {
 public:
  Watch(telemetry::EnergyProbe& probe, Timekeeper& time)
      : sensor_(probe.info()),
        total_(sensor_),
        // Slower than the loop's polling, since a program may run for days.
        polling_(time.repeat(2.5 * poll_pause, [this, &probe, &time] {
          const SensorReading reading = read_sensor(probe, time);
          const std::scoped_lock lock(mutex_);
          total_.add(reading);
        })) {}

  void start(Instant time) {
    const std::scoped_lock lock(mutex_);
    total_.start(time);
  }

  void end(Instant time) {
    const std::scoped_lock lock(mutex_);
    total_.end(time);
  }

  bool is_worth_waiting_for(Instant since, Instant now) const {
    constexpr Seconds least_patience{0.15};
    constexpr Seconds most_patience{1.2};
    const Seconds expected =
        sensor_.has_energy ? sensor_.update_period.value_or(Seconds(0)) : power_lag(sensor_) / 2;
    const std::scoped_lock lock(mutex_);
    return expected < most_patience && now - since < expected + least_patience &&
           !total_.has_caught_up_with(since);
  }

  DeviceUsage result() const {
    const std::scoped_lock lock(mutex_);
    DeviceUsage usage{sensor_.device, total_.use()};
    if (!usage.use) {
      usage.no_energy.reason =
          fmt::format("{} gave too few new values while the command ran", sensor_.device.source);
    }
    return usage;
  }

 private:
  const telemetry::ProbeInfo sensor_;
  mutable std::mutex mutex_;
  EnergyTotal total_;
  std::unique_ptr<Timekeeper::Repetition> polling_;
};

void catch_up(const std::deque<Watch>& watches, Timekeeper& time, Instant since) {
  const auto is_behind = [&](const Watch& watch) {
    return watch.is_worth_waiting_for(since, time.now());
  };
  while (std::ranges::any_of(watches, is_behind)) time.wait(poll_pause / 2);
}

}  // namespace

Usage measure_usage(const telemetry::EnergyProbes& sensors, Timekeeper& time,
                    const std::function<void()>& work) {
  std::deque<Watch> watches;
  for (const auto& probe : sensors.probes) watches.emplace_back(*probe, time);
  catch_up(watches, time, time.now());

  const Instant start = time.now();
  for (Watch& watch : watches) watch.start(start);
  work();
  const Instant end = time.now();
  for (Watch& watch : watches) watch.end(end);
  catch_up(watches, time, end);

  Usage usage{end - start};
  for (const Watch& watch : watches) usage.devices.push_back(watch.result());
  for (const auto& [device, absence] : sensors.unmeasured) {
    usage.devices.push_back({device, std::nullopt, {absence.reason, absence.remedy}});
  }
  std::ranges::sort(usage.devices, telemetry::listed_before, &DeviceUsage::device);
  return usage;
}

}  // namespace wattlab::lab
