#include "core/telemetry/amd/amd.h"

#include "core/telemetry/linux/drm_clients.h"
#include "core/telemetry/linux/sysfs.h"

namespace wattlab::telemetry {
namespace {

class AmdSensor : public Sensor {
 public:
  explicit AmdSensor(DrmCard card) : card_(std::move(card)) {
    const fs::path& hwmon = card_.hwmon;
    gauges_.add(Metric::power,
                sysfs::first_present({hwmon / "power1_average", hwmon / "power1_input"}), 1e6);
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
    if (card_.may_read(sample)) gauges_.read(sample);
  }

 private:
  DrmCard card_;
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
    const Sensed<double> watts = sysfs::read_number(file_, 1e6);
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
  if (const auto value = sysfs::read_number(file); !value) return tl::unexpected(value.error());
  return std::make_unique<AmdProbe>(card, root, file);
}

}  // namespace

Sensed<std::vector<FoundDevice>> discover_amd(const Machine& machine) {
  const auto descriptors = std::make_shared<DrmDescriptors>(machine.root);
  std::vector<FoundDevice> devices;
  for (DrmCard& card : find_drm_cards(machine.root, "amd", {"amdgpu"})) {
    // The driver hides the memory clock of an APU, whose power includes the processor's.
    const bool is_apu = !sysfs::is_present(card.hwmon / "freq2_input");
    card.info.coverage = is_apu ? Coverage::package : Coverage::chip;
    devices.push_back(
        {card.info, std::make_unique<AmdSensor>(card),
         std::make_unique<DrmClients>(card, descriptors),
         [card, root = machine.root](const DeviceInfo&) { return open_probe(card, root); }});
  }
  if (devices.empty()) return absent("no card uses the amdgpu driver");
  return devices;
}

}  // namespace wattlab::telemetry
