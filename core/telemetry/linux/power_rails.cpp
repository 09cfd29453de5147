#include "core/telemetry/linux/power_rails.h"

#include <algorithm>

#include "core/telemetry/linux/sysfs.h"

namespace wattlab::telemetry {
namespace {

using Channel = PowerRails::Channel;

/// The most that any of the drivers has.
constexpr int most_channels = 3;

void add_hwmon_channels(const fs::path& folder, const std::string& driver,
                        std::vector<Channel>& channels) {
  for (int number = 1; number <= most_channels; ++number) {
    const auto file = [&](std::string_view kind, std::string_view item) {
      return folder / fmt::format("{}{}_{}", kind, number, item);
    };
    const fs::path power = sysfs::first_present({file("power", "input"), file("power", "average")});
    if (sysfs::is_present(power)) {
      const fs::path label =
          sysfs::first_present({file("power", "label"), file("power", "oem_info"),
                                file("in", "label"), folder / "label"});
      channels.push_back({driver, sysfs::read_word(label), {power}, 1e6});
    } else if (sysfs::is_present(file("curr", "input"))) {
      channels.push_back({driver,
                          sysfs::read_word(file("in", "label")),
                          {file("in", "input"), file("curr", "input")},
                          1e6});
    }
  }
}

/// Other drivers' files are left alone, since reading them may wake a device.
std::vector<Channel> list_channels(const fs::path& root, std::span<const RailName> names) {
  const auto is_wanted = [&](const std::string& driver) {
    return std::ranges::find(names, driver, &RailName::driver) != names.end();
  };
  std::vector<Channel> channels;
  for (const fs::path& hwmon : sysfs::list(root / "sys/class/hwmon", "hwmon")) {
    const std::string driver =
        sysfs::read_word(sysfs::first_present({hwmon / "name", hwmon / "device/name"}));
    if (!is_wanted(driver)) continue;
    const std::size_t before = channels.size();
    add_hwmon_channels(hwmon, driver, channels);
    // Before Linux 6.15, ACPI's meters have their files with the device.
    if (channels.size() == before) add_hwmon_channels(hwmon / "device", driver, channels);
  }
  // JetPack 4 has a driver of its own for the INA3221.
  for (const fs::path& device : sysfs::list(root / "sys/bus/iio/devices", "iio:device")) {
    for (int number = 0; number < most_channels; ++number) {
      const fs::path label = device / fmt::format("rail_name_{}", number);
      if (!sysfs::is_present(label)) continue;
      channels.push_back({"ina3221",
                          sysfs::read_word(label),
                          {device / fmt::format("in_power{}_input", number)},
                          1e3});
    }
  }
  return channels;
}

bool has_name(const Channel& channel, const RailName& name) {
  if (channel.driver != name.driver) return false;
  if (!name.label.ends_with('*')) return channel.label == name.label;
  return channel.label.starts_with(name.label.substr(0, name.label.size() - 1));
}

class RailsProbe : public EnergyProbe {
 public:
  RailsProbe(const DeviceInfo& device, PowerRails rails)
      : info_{.device = device, .has_power = true}, rails_(std::move(rails)) {
    info_.device.source = rails_.source();
  }

  const ProbeInfo& info() const override { return info_; }
  std::optional<Watts> power() override {
    const Sensed<double> watts = rails_.read_watts();
    return watts ? std::optional(Watts(*watts)) : std::nullopt;
  }

 private:
  ProbeInfo info_;
  PowerRails rails_;
};

}  // namespace

std::optional<PowerRails> PowerRails::find(const fs::path& root, std::span<const RailName> names) {
  const std::vector<Channel> all = list_channels(root, names);
  for (const RailName& name : names) {
    PowerRails rails;
    rails.coverage_ = name.coverage;
    std::ranges::copy_if(all, std::back_inserter(rails.channels_),
                         [&](const Channel& channel) { return has_name(channel, name); });
    if (!rails.channels_.empty()) return rails;
  }
  return std::nullopt;
}

std::optional<PowerRails> PowerRails::find_input(const fs::path& root) {
  static constexpr auto names =
      std::to_array<RailName>({{"ina3221", "VDD_IN"}, {"ina3221", "POM_5V_IN"}, {"ina238", "VIN"}});
  return find(root, names);
}

std::string PowerRails::source() const {
  const Channel& first = channels_.front();
  return channels_.size() == 1 && !first.label.empty() ? first.driver + ' ' + first.label
                                                       : first.driver;
}

Sensed<double> PowerRails::read_watts() const {
  double sum = 0;
  for (const Channel& channel : channels_) {
    double product = 1;
    for (const fs::path& file : channel.factors) {
      Sensed<double> factor = sysfs::read_number(file);
      if (!factor) return factor;
      product *= *factor;
    }
    sum += product / channel.units_in_a_watt;
  }
  if (!is_possible(Metric::power, sum)) {
    return absent(fmt::format("{} gives no usable value", source()));
  }
  return sum;
}

Sensed<std::unique_ptr<EnergyProbe>> PowerRails::open_probe(const DeviceInfo& device) const {
  if (const Sensed<double> watts = read_watts(); !watts) return tl::unexpected(watts.error());
  return std::make_unique<RailsProbe>(device, *this);
}

}  // namespace wattlab::telemetry
