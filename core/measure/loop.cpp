#include "core/measure/loop.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/measure/energy_gauge.h"
#include "core/measure/sensor_caveats.h"
#include "core/measure/statistics.h"

namespace wattlab::lab {
namespace {

/// Samples the time of a launch, in batches that dwarf the cost of starting and timing one.
class TimeSampler {
 public:
  /// A load for a sensor warms up for longer, and its longer batches leave fewer gaps.
  TimeSampler(const Harness& harness, Seconds budget, bool for_sensor)
      : rig_(harness),
        budget_(budget),
        warm_up_(for_sensor ? Seconds(0.25) : budget / 5),
        batch_time_(for_sensor ? Seconds(0.01) : Seconds(0.001)),
        start_(harness.time.now()) {}

  /// Gives the number of launches that it made.
  Result<int> step() {
    if (rig_.prepare) TRY(rig_.prepare());
    const int launches = batch_;
    const Instant before = rig_.time.now();
    const Seconds on_device = TRY(rig_.launch(launches));
    const Seconds on_wall = rig_.time.now() - before;
    if (elapsed() > warm_up_) {
      samples_.push_back(on_device / launches);
      sampled_batch_ = launches;
    }
    if (!rig_.prepare) grow_batch(std::max(on_device, on_wall / 8));
    return launches;
  }

  bool has_enough() {
    // A slow kernel gets a little extra time, for the six samples that an interval needs.
    constexpr Seconds overtime{0.5};
    if (samples_.size() < 2) return false;
    if (elapsed() >= budget_) return samples_.size() >= 6 || elapsed() >= budget_ + overtime;
    if (samples_.size() < next_look_) return false;
    constexpr double steady = 0.003;
    if (timing().relative_error().value_or(0) <= steady) return true;
    next_look_ = samples_.size() * 5 / 4;
    return false;
  }

  double fraction_done() const { return elapsed() / budget_; }
  Timing timing() const { return summarize(samples_, sampled_batch_); }

 private:
  Seconds elapsed() const { return rig_.time.now() - start_; }

  void grow_batch(Seconds took) {
    constexpr double most_growth = 10;
    constexpr double largest_batch = 1 << 20;
    if (took >= batch_time_ * 0.6) return;
    const double growth =
        took > Seconds(0) ? std::min(batch_time_ / took, most_growth) : most_growth;
    batch_ = static_cast<int>(std::min(std::ceil(batch_ * growth), largest_batch));
  }

  const Harness& rig_;
  const Seconds budget_;
  const Seconds warm_up_;
  const Seconds batch_time_;
  const Instant start_;
  int batch_ = 1;
  int sampled_batch_ = 1;
  std::size_t next_look_ = 30;
  std::vector<Seconds> samples_;
};

void rest(const Harness& harness, Seconds time) {
  constexpr Seconds longest_silence{0.5};
  for (; time > Seconds(0); time -= longest_silence) {
    harness.time.wait(std::min(time, longest_silence));
    harness.heartbeat(0);
  }
}

Result<Timing> measure_under_gauge(const Harness& harness, Seconds budget, EnergyGauge& gauge) {
  const double share = harness.prepare ? 0.5 : 1;
  TimeSampler sampler(harness, budget, true);
  gauge.begin_load();
  do {
    gauge.count(TRY(sampler.step()));
    harness.heartbeat(share * std::min({sampler.fraction_done(), gauge.fraction_done(), 1.0}));
  } while (!sampler.has_enough() || !gauge.has_seen_enough());
  return sampler.timing();
}

/// What preparing a launch costs without the launch.
Result<std::optional<LoadReading>> measure_preparation(const Harness& harness, EnergyGauge& gauge) {
  gauge.begin_load();
  do {
    constexpr Seconds batch_time{0.01};
    const Instant start = harness.time.now();
    int count = 0;
    for (; harness.time.now() - start < batch_time; ++count) TRY(harness.prepare());
    gauge.count(count);
    harness.heartbeat(0.5 + std::min(gauge.fraction_done(), 1.0) / 2);
  } while (!gauge.has_seen_enough());
  return gauge.load();
}

std::optional<LaunchCost> less_preparation(const LaunchCost& both, const LaunchCost& preparation) {
  const LaunchCost cost{both.energy - preparation.energy, both.error + preparation.error,
                        both.time - preparation.time};
  if (cost.time <= Seconds(0) || cost.error > cost.energy / 2) return std::nullopt;
  return cost;
}

Energy energy_of(const LaunchCost& cost, const Draw& draw, const std::optional<Draw>& idle,
                 const telemetry::DeviceInfo& device) {
  Energy energy{.per_launch = cost.energy,
                .error = cost.error,
                .mean_power = cost.energy / cost.time,
                .method = draw.method,
                .window = draw.length(),
                .updates = draw.updates,
                .sensor = device.source,
                .coverage = std::string(to_string(device.coverage))};
  if (idle) {
    energy.above_idle = {cost.energy - idle->power * cost.time,
                         cost.error + idle->error * cost.time, idle->power};
  }
  return energy;
}

void note(const std::optional<Caveat>& caveat, Measurement& measurement) {
  if (caveat) measurement.caveats.push_back(*caveat);
}

void note_idle_gaps(const LaunchCost& cost, Measurement& measurement) {
  constexpr double least_busy = 0.85;
  const double busy = measurement.time.median / cost.time;
  if (busy >= least_busy) return;
  measurement.caveats.push_back(
      {CaveatKind::idle_gaps,
       fmt::format("the kernel ran for only {:.0f}% of the window; its energy includes the waits "
                   "between launches",
                   100 * busy)});
}

Result<Measurement> measure_time(const Harness& harness, Seconds budget) {
  // A limit may be reached and lifted again while the samples are taken.
  constexpr Seconds between_looks{0.01};
  TimeSampler sampler(harness, budget, false);
  unsigned reasons = 0;
  Instant looked = harness.time.now();
  for (bool done = false; !done;) {
    TRY(sampler.step());
    done = sampler.has_enough();
    harness.heartbeat(std::min(sampler.fraction_done(), 1.0));
    if (harness.probe == nullptr || (!done && harness.time.now() - looked < between_looks))
      continue;
    reasons |= harness.probe->throttle().bits();
    looked = harness.time.now();
  }
  Measurement measurement{.time = sampler.timing()};
  note(check_throttling(telemetry::Throttle(reasons)), measurement);
  return measurement;
}

Result<Measurement> measure_both(const Harness& harness, const MeasureOptions& options) {
  EnergyGauge gauge(*harness.probe, harness.time, *options.energy_window);
  rest(harness, gauge.rest_needed());
  Measurement measurement{.time = TRY(measure_under_gauge(harness, options.budget, gauge))};
  note(check_throttling(gauge.throttle()), measurement);

  const telemetry::DeviceInfo& device = harness.probe->info().device;
  const std::optional<LoadReading> load = gauge.load();
  if (!load) {
    measurement.no_energy.reason =
        fmt::format("{} updated too few times while the kernel ran", device.source);
    return measurement;
  }
  std::optional<LaunchCost> cost = load->cost;
  if (harness.prepare) {
    const std::optional<LoadReading> preparation = TRY(measure_preparation(harness, gauge));
    cost = preparation ? less_preparation(load->cost, preparation->cost) : std::nullopt;
  }
  if (!cost) {
    measurement.no_energy = {
        "the launch uses too little energy to tell it from that of flushing the "
        "cache or restoring the inputs",
        "measure with a warm cache and without restoring the inputs"};
    return measurement;
  }
  measurement.energy = energy_of(*cost, load->draw, gauge.idle(load->draw.method), device);
  if (load->second_opinion) {
    note(check_agreement(*load->second_opinion, load->draw.power), measurement);
  }
  note_idle_gaps(*cost, measurement);
  return measurement;
}

std::string name_of(const telemetry::ProcessUse& process) {
  if (process.pid == 0) return "one outside this container";
  return process.name.empty() ? fmt::format("process {}", process.pid)
                              : fmt::format("{} ({})", process.name, process.pid);
}

void note_other_processes(telemetry::EnergyProbe& probe, Measurement& measurement) {
  constexpr std::size_t most_named = 3;
  if (probe.info().hides_processes) {
    measurement.caveats.push_back(
        {CaveatKind::shared_device,
         "other processes may be on the device; the driver refuses to list them"});
    return;
  }
  const std::vector<telemetry::ProcessUse> others = probe.other_processes();
  if (others.empty()) return;
  std::vector<std::string> names;
  for (const telemetry::ProcessUse& other :
       std::span(others).first(std::min(others.size(), most_named))) {
    names.push_back(name_of(other));
  }
  if (others.size() > most_named)
    names.push_back(fmt::format("{} more", others.size() - most_named));
  measurement.caveats.push_back(
      {CaveatKind::shared_device,
       fmt::format("other processes are on the device: {}", fmt::join(names, ", "))});
}

}  // namespace

Result<Measurement> run_loop(const Harness& harness, const MeasureOptions& options) {
  Measurement measurement;
  if (harness.probe != nullptr && options.energy_window && harness.probe->info().is_partitioned) {
    measurement = TRY(measure_time(harness, options.budget));
    measurement.no_energy = {"this is a MIG instance, and the sensor covers the whole GPU",
                             "use a GPU that is not in MIG mode"};
  } else if (harness.probe != nullptr && options.energy_window) {
    measurement = TRY(measure_both(harness, options));
  } else {
    measurement = TRY(measure_time(harness, options.budget));
    measurement.no_energy.reason =
        options.energy_window ? "the device has no power sensor" : "only the time was asked for";
  }
  if (harness.probe != nullptr) note_other_processes(*harness.probe, measurement);
  measurement.conditions = options.conditions;
  return measurement;
}

}  // namespace wattlab::lab
