#include <algorithm>

#include "core/base/text.h"
#include "core/telemetry/linux/power_rails.h"
#include "core/telemetry/linux/sysfs.h"
#include "core/telemetry/nvidia/gpus.h"

namespace wattlab::telemetry::nvidia {
namespace {

/// AGX Orin, AGX Thor and TX1, AGX Xavier, TX2, Nano, and the smaller modules.
constexpr auto gpu_rails = std::to_array<RailName>({
    {"ina3221", "VDD_GPU_SOC"},
    {"ina3221", "VDD_GPU"},
    {"ina3221", "GPU"},
    {"ina3221", "VDD_SYS_GPU"},
    {"ina3221", "POM_5V_GPU"},
    {"ina3221", "VDD_CPU_GPU*", Coverage::package},
});

/// Such as 17000000.ga10b, or gpu-gpc-0 on a Thor.
std::optional<fs::path> find_devfreq(const fs::path& root) {
  constexpr auto endings = std::to_array<std::string_view>({".gpu", ".gp10b", ".gv11b", ".ga10b"});
  for (const fs::path& folder : sysfs::list(root / "sys/class/devfreq")) {
    if (std::ranges::count(endings, folder.extension().native()) > 0 ||
        folder.filename() == "gpu-gpc-0")
      return folder;
  }
  return std::nullopt;
}

std::optional<fs::path> find_thermometer(const fs::path& root) {
  for (const fs::path& zone : sysfs::list(root / "sys/class/thermal", "thermal_zone")) {
    if (to_lower(sysfs::read_word(zone / "type")).starts_with("gpu")) return zone / "temp";
  }
  return std::nullopt;
}

class JetsonSensor : public Sensor {
 public:
  JetsonSensor(const fs::path& root, PowerRails rails) : rails_(std::move(rails)) {
    if (const std::optional<fs::path> devfreq = find_devfreq(root)) {
      gauges_.add(Metric::utilization, *devfreq / "device/load", 10);
      gauges_.add(Metric::clock, *devfreq / "cur_freq", 1e6);
    }
    if (const auto file = find_thermometer(root)) gauges_.add(Metric::temperature, *file, 1e3);
  }

  void read(Instant /*now*/, Sample& sample) override {
    sample.lack_all(DeviceState::active, {"the kernel does not show it for this GPU"});
    for (const Metric memory : {Metric::memory_used, Metric::memory_total}) {
      sample.lack(memory, {"the GPU shares the processor's memory"});
    }
    put(sample, Metric::power, rails_.read_watts());
    gauges_.read(sample);
  }

 private:
  PowerRails rails_;
  sysfs::Gauges gauges_;
};

}  // namespace

std::optional<FoundDevice> find_jetson(const fs::path& root) {
  const std::optional<PowerRails> rails = PowerRails::find(root, gpu_rails);
  if (!rails) return std::nullopt;
  const std::string model = sysfs::read_word(root / "proc/device-tree/model");
  // Other makers' boards have this monitor too, and may call a rail "GPU".
  const bool is_named = model.find("NVIDIA") != model.npos || model.find("Jetson") != model.npos;
  if (!is_named && !model.empty() && rails->source().ends_with(" GPU")) return std::nullopt;
  return FoundDevice{
      .info = {.vendor = "nvidia",
               .name = is_named ? model : "NVIDIA Jetson",
               .source = rails->source(),
               .coverage = rails->coverage()},
      .sensor = std::make_unique<JetsonSensor>(root, *rails),
      .open_probe = [rails](const DeviceInfo& device) { return rails->open_probe(device); }};
}

}  // namespace wattlab::telemetry::nvidia
