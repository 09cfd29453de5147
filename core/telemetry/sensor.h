#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/base/library.h"
#include "core/telemetry/energy_probe.h"

namespace wattlab::telemetry {

/// A value, or why the hardware does not give it.
template <typename T>
using Sensed = tl::expected<T, Absence>;

inline tl::unexpected<Absence> absent(std::string reason, std::string remedy = {}) {
  return tl::unexpected(Absence{std::move(reason), std::move(remedy)});
}

inline void put(Sample& sample, Metric metric, const Sensed<double>& value) {
  if (value) {
    sample.set(metric, *value);
  } else {
    sample.lack(metric, value.error());
  }
}

/// Reads one device. It has a thread to itself, so it may block.
class Sensor {
 public:
  virtual ~Sensor() = default;

  /// Fills an empty sample.
  virtual void read(Instant now, Sample& sample) = 0;
  /// Drops the earlier values from which rates are computed, after a suspend.
  virtual void restart() {}
};

struct FoundDevice {
  DeviceInfo info;
  /// Read on every tick.
  std::unique_ptr<Sensor> sensor;
  /// Optional. Read once a second, for what is costly; it fills what `sensor` leaves absent.
  std::unique_ptr<Sensor> slow_sensor;
  /// Is given `info`, which may have changed since this was made.
  std::function<Sensed<std::unique_ptr<EnergyProbe>>(const DeviceInfo&)> open_probe;
  /// It stands in for a GPU that cannot be opened without waking it; look again later.
  bool provisional = false;
};

/// Where sensors are looked for.
struct Machine {
  /// This machine if `root` is empty. Fails unless `root` has sys/ or proc/.
  static Result<Machine> under(const fs::path& root);

  /// Holds sys/, proc/ and dev/.
  fs::path root = "/";

  /// Like Library::open. The installed libraries say nothing of the machine under another root,
  /// so there only the override counts.
  Result<Library> load(const char* override_variable, const std::string& name) const;
};

/// One kind of hardware. A new one is a function and a row in all_families().
struct Family {
  std::string name;
  /// Finds devices, or says why there are none. It reads no value that might block.
  std::function<Sensed<std::vector<FoundDevice>>(const Machine&)> discover;
  /// How the ids and UUIDs of its devices begin.
  std::vector<std::string_view> prefixes;

  bool may_have(std::string_view device) const;
};

/// In the order in which their devices are listed.
std::vector<Family> all_families();

}  // namespace wattlab::telemetry
