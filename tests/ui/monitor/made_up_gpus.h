#pragma once

#include <fmt/format.h>

#include <cmath>

#include "core/telemetry/history/history.h"

namespace wattlab::testing {

/// Ticks of busy cards with every reading that NVML gives, ten to a second. Each reading is noisy
/// on every sample, which costs a history and a chart more than real cards do.
class MadeUpGpus {
 public:
  explicit MadeUpGpus(int count) {
    for (int tile = 0; tile < count; ++tile) {
      tick_.devices.push_back(
          {{.id = fmt::format("cuda:{}", tile), .name = "Made-up GPU", .source = "a test"}});
      tick_.devices.back().sample.processes = {
          {4000 + tile, "train", (10ULL + tile) << 30, Percent(90 - tile)}};
    }
  }

  static telemetry::Timestamp time_of(double second) {
    return telemetry::Timestamp(Seconds(1.8e9 + second));
  }

  /// The caller may change it before recording it.
  telemetry::Tick& next() {
    using telemetry::Metric;
    const double second = 0.1 * static_cast<double>(steps_++);
    tick_.time = time_of(second + 0.001 * noise());
    for (int tile = 0; telemetry::DeviceReport& device : tick_.devices) {
      const bool is_busy = std::fmod(second + 2.3 * tile, 17 + tile) > 6;
      const double load = (is_busy ? 0.93 - 0.02 * tile : 0.03) + 0.05 * noise();
      ++tile;
      device.time = tick_.time;
      telemetry::Reading& reading = device.sample.reading;
      reading.set(Metric::power, 100 + 600 * load);
      reading.set(Metric::average_power, 100 + 590 * load);
      reading.set(Metric::power_limit, 700);
      reading.set(Metric::energy, 400 * second);
      reading.set(Metric::utilization, std::round(100 * load));
      reading.set(Metric::memory_used, (10 + 60 * load) * 0x1p30);
      reading.set(Metric::memory_total, 80 * 0x1p30);
      reading.set(Metric::temperature, std::round(40 + 40 * load));
      reading.set(Metric::clock, std::round(1000 + 980 * load));
      reading.set(Metric::memory_clock, is_busy ? 3201 : 405);
      reading.set(Metric::fan, std::round(30 + 50 * load));
      reading.set(Metric::pcie_receive, 2e10 * noise());
      reading.set(Metric::pcie_transmit, 2e10 * noise());
      reading.set(Metric::throttle, tile == 1 && std::fmod(second, 17) > 14 ? 1 : 0);
    }
    return tick_;
  }

  void record(telemetry::History& history, Seconds length) {
    for (auto left = std::llround(length.count() * 10); left > 0; --left) history.record(next());
  }

 private:
  /// From 0 to 1.
  double noise() {
    state_ = state_ * 1664525 + 1013904223;
    return state_ * 0x1p-32;
  }

  telemetry::Tick tick_;
  std::int64_t steps_ = 0;
  std::uint32_t state_ = 1;
};

}  // namespace wattlab::testing
