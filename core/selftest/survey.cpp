#include "core/selftest/survey.h"

#include <algorithm>
#include <future>
#include <thread>

#include "core/backend/devices.h"
#include "core/telemetry/sampler.h"

namespace wattlab::selftest {
namespace {

constexpr Seconds driver_timeout{20};

template <typename T>
std::optional<T> await(std::future<T> answer, Instant deadline, const std::stop_token& stop) {
  while (answer.wait_for(Seconds(0.05)) != std::future_status::ready) {
    if (stop.stop_requested() || Clock::now() > deadline) return std::nullopt;
  }
  return answer.get();
}

std::vector<telemetry::DeviceReport> read_sensors(Instant deadline, const std::stop_token& stop) {
  // Power from a counter takes two readings, and some counters are slow.
  constexpr int ticks_needed = 5;
  std::promise<std::vector<telemetry::DeviceReport>> reports;
  auto answer = reports.get_future();
  int ticks = 0;
  const telemetry::Sampler sampler({.timeout = driver_timeout / 2,
                                    .history = nullptr,
                                    .on_tick = [&](const telemetry::Tick& tick) {
                                      if (++ticks == ticks_needed) reports.set_value(tick.devices);
                                    }});
  return await(std::move(answer), deadline, stop).value_or(std::vector<telemetry::DeviceReport>());
}

void add_sensed(Findings& found, const telemetry::DeviceReport& report) {
  const telemetry::DeviceInfo& info = report.info;
  auto device = std::ranges::find_if(found.devices, [&](const Device& known) {
    return known.id == info.id || info.id.starts_with(known.id + ':');
  });
  const std::optional<double> power = report.sample.reading[telemetry::Metric::power];
  if (device == found.devices.end()) {
    CheckResult finding{Outcome::not_checked,
                        "Wattlab cannot run kernels on it, so it has no load to measure"};
    if (power) finding.figures = {{"power_w", *power}};
    device = found.devices.insert(
        device, {.id = info.id, .name = info.name, .checks = {{Group::energy, "energy", finding}}});
  }
  device->driver_version = info.driver_version;
  if (power) device->sensor = info.source;
}

}  // namespace

Findings survey(const std::stop_token& stop) {
  const Instant deadline = after(Clock::now(), driver_timeout);
  std::packaged_task<std::vector<ComputeDevice>()> search(lab::find_devices);
  auto answer = search.get_future();
  // A call into a driver cannot be cancelled.
  std::thread(std::move(search)).detach();
  const std::vector<telemetry::DeviceReport> sensed = read_sensors(deadline, stop);

  Findings found;
  const auto computing = await(std::move(answer), deadline, stop);
  for (const ComputeDevice& device : computing.value_or(std::vector<ComputeDevice>())) {
    if (device.unavailable_reason.empty()) {
      found.devices.push_back({.id = device.id, .name = device.name, .runs_kernels = true});
    } else {
      found.absent.push_back({device.id, device.unavailable_reason});
    }
  }
  for (const telemetry::DeviceReport& report : sensed) add_sensed(found, report);
  if (!computing) {
    const CheckResult silence{stop.stop_requested() ? Outcome::unfinished : Outcome::failed,
                              "a driver did not answer"};
    found.devices.push_back(
        {.id = "drivers", .checks = {{Group::answers, "the search for devices", silence}}});
  }
  return found;
}

}  // namespace wattlab::selftest
