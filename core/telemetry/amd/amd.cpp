#include "core/telemetry/amd/amd.h"

#include "core/telemetry/linux/drm_clients.h"
#include "core/telemetry/linux/sysfs.h"

namespace wattlab::telemetry {
namespace {

/// Instinct MI250 and MI250X. Each die is a device, and the first reports the power of both.
bool has_two_dies(const DrmCard& card) {
  return card.pci_id == "1002:7408" || card.pci_id == "1002:740c";
}

Coverage coverage_of(const DrmCard& card) {
  if (has_two_dies(card)) return Coverage::card;
  // The driver hides the memory clock of an APU, except on the Instinct MI300A.
  const bool is_apu = card.pci_id == "1002:74a0" || !sysfs::is_present(card.hwmon / "freq2_input");
  return is_apu ? Coverage::package : Coverage::chip;
}

Sensed<double> read_power(const DrmCard& card, const fs::path& file) {
  Sensed<double> watts = sysfs::read_number(file, 1e6);
  // The second die gives 0 or an error, by the version of the driver.
  if (has_two_dies(card) && watts.value_or(0) == 0) {
    return absent("this die reports no power; the first die of its module reports that of both");
  }
  if (watts && (*watts == 0 || !is_possible(Metric::power, *watts))) {
    return absent(fmt::format("{} holds no usable value", file.filename().string()));
  }
  return watts;
}

class AmdSensor : public Sensor {
 public:
  explicit AmdSensor(DrmCard card) : card_(std::move(card)) {
    const fs::path& hwmon = card_.hwmon;
    power_ = sysfs::first_present({hwmon / "power1_average", hwmon / "power1_input"});
    gauges_.add(Metric::power_limit, hwmon / "power1_cap", 1e6);
    gauges_.add(Metric::utilization, card_.device / "gpu_busy_percent");
    gauges_.add(Metric::memory_used, card_.device / "mem_info_vram_used");
    gauges_.add(Metric::memory_total, card_.device / "mem_info_vram_total");
    // The first is the edge of the chip. Instinct MI300 has only the second, the junction.
    gauges_.add(Metric::temperature,
                sysfs::first_present({hwmon / "temp1_input", hwmon / "temp2_input"}), 1e3);
    gauges_.add(Metric::clock, hwmon / "freq1_input", 1e6);
    gauges_.add(Metric::memory_clock, hwmon / "freq2_input", 1e6);
    gauges_.add(Metric::fan_speed, hwmon / "fan1_input");
  }

  void read(Instant /*now*/, Sample& sample) override {
    if (!card_.may_read(sample)) return;
    put(sample, Metric::power, read_power(card_, power_));
    gauges_.read(sample);
  }

 private:
  DrmCard card_;
  fs::path power_;
  sysfs::Gauges gauges_;
};

class AmdProbe : public DrmProbe {
 public:
  AmdProbe(const DrmCard& card, const fs::path& root, fs::path file)
      : DrmProbe(card, root), card_(card), file_(std::move(file)) {
    info_.has_power = true;
  }

  std::optional<Watts> power() override {
    if (sysfs::is_asleep(card_.device)) return std::nullopt;
    const Sensed<double> watts = read_power(card_, file_);
    return watts ? std::optional(Watts(*watts)) : std::nullopt;
  }

 private:
  DrmCard card_;
  fs::path file_;
};

Sensed<std::unique_ptr<EnergyProbe>> open_probe(const DrmCard& card, const fs::path& root) {
  if (sysfs::is_asleep(card.device)) return tl::unexpected(sysfs::asleep());
  const fs::path file =
      sysfs::first_present({card.hwmon / "power1_input", card.hwmon / "power1_average"});
  if (const auto value = read_power(card, file); !value) return tl::unexpected(value.error());
  return std::make_unique<AmdProbe>(card, root, file);
}

}  // namespace

Sensed<std::vector<FoundDevice>> discover_amd(const Machine& machine) {
  const auto descriptors = std::make_shared<DrmDescriptors>(machine.root);
  std::vector<FoundDevice> devices;
  for (DrmCard& card : find_drm_cards(machine.root, "amd", {"amdgpu"})) {
    card.info.coverage = coverage_of(card);
    devices.push_back(
        {card.info, std::make_unique<AmdSensor>(card),
         std::make_unique<SlowDrmSensor>(card, descriptors),
         [card, root = machine.root](const DeviceInfo&) { return open_probe(card, root); }});
  }
  if (devices.empty()) return absent("no GPU uses the amdgpu driver");
  return devices;
}

}  // namespace wattlab::telemetry
