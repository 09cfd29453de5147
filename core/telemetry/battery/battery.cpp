#include "core/telemetry/battery/battery.h"

#include <cmath>

#include "core/telemetry/linux/sysfs.h"

namespace wattlab::telemetry {
namespace {

Sensed<double> read_watts(const fs::path& folder) {
  const Sensed<std::string> status = sysfs::read_text(folder / "status");
  if (!status) return tl::unexpected(status.error());
  if (*status != "Discharging") {
    return absent("a battery gives the machine's power only while it discharges",
                  "unplug the charger");
  }
  Sensed<double> watts = sysfs::read_number(folder / "power_now", 1e6);
  if (!watts) {
    const Sensed<double> amperes = sysfs::read_number(folder / "current_now", 1e6);
    const Sensed<double> volts = sysfs::read_number(folder / "voltage_now", 1e6);
    if (!amperes || !volts) return watts;
    watts = *amperes * *volts;
  }
  // Some firmware reports 0 for a while after the charger is pulled, and some a negative current.
  if (*watts == 0) return absent("the battery does not report its rate of discharge");
  return std::abs(*watts);
}

class BatterySensor : public Sensor {
 public:
  explicit BatterySensor(fs::path folder) : folder_(std::move(folder)) {
    gauges_.add(Metric::charge, folder_ / "capacity");
    if (sysfs::is_present(folder_ / "temp")) gauges_.add(Metric::temperature, folder_ / "temp", 10);
  }

  void read(Instant /*now*/, Sample& sample) override {
    if (!sysfs::is_present(folder_) || sysfs::read_word(folder_ / "present") == "0") {
      return sample.lack_all(DeviceState::gone, sysfs::gone());
    }
    put(sample, Metric::power, read_watts(folder_));
    gauges_.read(sample);
  }

 private:
  fs::path folder_;
  sysfs::Gauges gauges_;
};

class BatteryProbe : public EnergyProbe {
 public:
  BatteryProbe(const DeviceInfo& device, fs::path folder)
      : info_{.device = device, .has_power = true}, folder_(std::move(folder)) {}

  const ProbeInfo& info() const override { return info_; }
  std::optional<Watts> power() override {
    const Sensed<double> watts = read_watts(folder_);
    return watts ? std::optional(Watts(*watts)) : std::nullopt;
  }

 private:
  ProbeInfo info_;
  fs::path folder_;
};

}  // namespace

Sensed<std::vector<FoundDevice>> discover_batteries(const Machine& machine) {
  std::vector<FoundDevice> devices;
  for (const fs::path& folder : sysfs::list(machine.root / "sys/class/power_supply")) {
    // The scope of a mouse's battery is "Device".
    if (sysfs::read_word(folder / "type") != "Battery" ||
        sysfs::read_word(folder / "scope") == "Device" ||
        sysfs::read_word(folder / "present") == "0") {
      continue;
    }
    const DeviceInfo info{.id = fmt::format("battery:{}", devices.size()),
                          .vendor = "battery",
                          .name = "Battery " + sysfs::printable(folder.filename().native()),
                          .source = "power_supply",
                          .coverage = Coverage::system};
    const auto open_probe =
        [folder](const DeviceInfo& device) -> Sensed<std::unique_ptr<EnergyProbe>> {
      if (const auto watts = read_watts(folder); !watts) return tl::unexpected(watts.error());
      return std::make_unique<BatteryProbe>(device, folder);
    };
    devices.push_back({info, std::make_unique<BatterySensor>(folder), nullptr, open_probe});
  }
  if (devices.empty()) return absent("no battery was found");
  return devices;
}

}  // namespace wattlab::telemetry
