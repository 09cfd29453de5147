#include "core/lab/study/usage.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "core/lab/phases/ledger.h"
#include "core/measure/sensor_caveats.h"

namespace wattlab::lab {
namespace {

/// One sensor, polled for as long as this lives.
class Watch {
 public:
  Watch(telemetry::EnergyProbe& probe, Timekeeper& time, PhaseLedger* ledger)
      : sensor_(probe.info()),
        total_(sensor_),
        number_in_ledger_(ledger != nullptr ? ledger->add_sensor(sensor_) : 0),
        polling_(time.repeat(program_poll_pause, [this, &probe, &time, ledger] {
          const SensorReading reading = read_sensor(probe, time);
          if (ledger != nullptr) ledger->add(number_in_ledger_, reading);
          const unsigned reasons = ++polls_ % polls_per_throttle == 0 ? probe.throttle().bits() : 0;
          const std::scoped_lock lock(mutex_);
          total_.add(reading);
          if (is_running_) throttle_ = telemetry::Throttle(throttle_.bits() | reasons);
        })) {}

  void start(Instant time) {
    const std::scoped_lock lock(mutex_);
    total_.start(time);
    is_running_ = true;
  }

  void end(Instant time) {
    const std::scoped_lock lock(mutex_);
    total_.end(time);
    is_running_ = false;
  }

  bool is_worth_waiting_for(Instant since, Instant now) const {
    constexpr Seconds least_timeout{0.15};
    constexpr Seconds most_timeout{1.2};
    Seconds expected = sensor_.has_power ? power_lag(sensor_) / 2 : Seconds(0);
    if (sensor_.has_energy) expected = std::max(expected, sensor_.update_period.value_or(expected));
    if (expected >= most_timeout) return false;
    const std::scoped_lock lock(mutex_);
    return now - since < sensor_.batch_period.value_or(expected) + least_timeout &&
           !total_.has_caught_up_with(since);
  }

  DeviceUsage result() const {
    const std::scoped_lock lock(mutex_);
    DeviceUsage usage{sensor_.device, total_.use()};
    if (!usage.use) {
      usage.no_energy.reason =
          fmt::format("{} updated too few times while the command ran", sensor_.device.source);
    }
    return usage;
  }

  void add_caveats(std::vector<Caveat>& caveats) const {
    const std::scoped_lock lock(mutex_);
    std::optional<Caveat> shared;
    if (sensor_.is_partitioned) {
      shared = {CaveatKind::shared_device, "the energy is that of all of the GPU's MIG instances"};
    }
    for (const auto& caveat : {total_.disagreement(), check_throttling(throttle_), shared}) {
      if (!caveat) continue;
      caveats.push_back({caveat->kind, fmt::format("for {}, {}", sensor_.device.id, caveat->text)});
    }
  }

 private:
  static constexpr unsigned polls_per_throttle = 10;

  const telemetry::ProbeInfo sensor_;
  mutable std::mutex mutex_;
  EnergyTotal total_;
  bool is_running_ = false;
  telemetry::Throttle throttle_;
  unsigned polls_ = 0;
  const std::size_t number_in_ledger_;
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
                    const std::function<void()>& work, PhaseLedger* ledger) {
  std::deque<Watch> watches;
  for (const auto& probe : sensors.probes) watches.emplace_back(*probe, time, ledger);
  catch_up(watches, time, time.now());

  const Instant start = time.now();
  for (Watch& watch : watches) watch.start(start);
  work();
  const Instant end = time.now();
  for (Watch& watch : watches) watch.end(end);
  catch_up(watches, time, end);

  Usage usage{.wall_time = end - start, .started = start};
  for (const Watch& watch : watches) {
    usage.devices.push_back(watch.result());
    watch.add_caveats(usage.caveats);
  }
  for (const auto& [device, absence] : sensors.unmeasured) {
    usage.devices.push_back({device, std::nullopt, {absence.reason, absence.remedy}});
  }
  std::ranges::sort(usage.devices, telemetry::listed_before, &DeviceUsage::device);
  return usage;
}

}  // namespace wattlab::lab
