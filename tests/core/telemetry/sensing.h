#pragma once

#include "core/telemetry/sensor.h"
#include "tests/support/support.h"

namespace wattlab::testing {

/// Time in tests is made up, so that rates are exact.
inline Instant at_second(double second) { return after(Instant(), Seconds(1000 + second)); }

inline telemetry::Sample read_at(telemetry::Sensor& sensor, double second) {
  telemetry::Sample sample;
  sensor.read(at_second(second), sample);
  return sample;
}

/// -1 where it is absent.
inline double value(const telemetry::Sample& sample, telemetry::Metric metric) {
  return sample.reading[metric].value_or(-1);
}

/// With the remedy; empty unless the reading is absent.
inline std::string reason(const telemetry::Sample& sample, telemetry::Metric metric) {
  const auto found = sample.absences.find(metric);
  if (found == sample.absences.end() || sample.reading[metric]) return {};
  return found->second.reason + "; " + found->second.remedy;
}

/// A made-up sys/ and proc/.
class Sysroot : public Scratch {
 public:
  Sysroot() { fs::create_directories(path("sys")); }

  telemetry::Machine machine() const { return {path()}; }
  void fill(const fs::path& folder,
            std::initializer_list<std::pair<const char*, std::string>> files) const {
    for (const auto& [name, text] : files) write(folder / name, text + '\n');
  }

  /// Gives the device's folder. It is on bus `number`.
  fs::path add_gpu(int number, const std::string& driver) const {
    fs::path device = fmt::format("sys/class/drm/card{}/device", number);
    fill(device,
         {{"uevent", fmt::format("DRIVER={}\nPCI_SLOT_NAME=0000:{:02x}:00.0", driver, number)},
          {"hwmon/hwmon3/name", driver},
          {"power/runtime_status", "active"}});
    return device;
  }
  fs::path add_amd_gpu(int number) const {
    fs::path device = add_gpu(number, "amdgpu");
    fill(device, {{"gpu_busy_percent", "25"}, {"hwmon/hwmon3/power1_average", "49000000"}});
    return device;
  }
};

}  // namespace wattlab::testing

/// Like QCOMPARE, within a relative 1e-6.
#define COMPARE_NEAR(got, want)                                          \
  do {                                                                   \
    const double near_got = (got);                                       \
    const double near_want = (want);                                     \
    if (!(std::abs(near_got - near_want) <= 1e-6 * std::abs(near_want))) \
      QCOMPARE(near_got, near_want);                                     \
  } while (false)
