#include "core/telemetry/cpu/cpu.h"

#include <algorithm>

#include "core/base/host.h"
#include "core/base/text.h"
#include "core/telemetry/cpu/procfs.h"
#include "core/telemetry/cpu/rapl.h"
#include "core/telemetry/linux/power_rails.h"
#include "core/telemetry/linux/sysfs.h"

namespace wattlab::telemetry {
namespace {

/// For processors without energy counters that can be read.
constexpr auto processor_rails = std::to_array<RailName>({
    {"amd_hsmp_hwmon", "*", Coverage::package},
    {"zenpower", "SVI2_P_*"},
    {"fam15h_power", "*", Coverage::package},
    {"power_meter", "Grace Power Socket*", Coverage::package},
    {"power_meter", "CPU Power Socket*"},
    {"apm_xgene", "*", Coverage::package},
    // Jetson: AGX Orin, AGX Thor, AGX Xavier, TX2, TX1, Nano, and the smaller modules.
    {"ina3221", "VDD_CPU_CV"},
    {"ina3221", "VDD_CPU_SOC_MSS"},
    {"ina3221", "CPU"},
    {"ina3221", "VDD_SYS_CPU"},
    {"ina3221", "VDD_CPU"},
    {"ina3221", "POM_5V_CPU"},
    {"ina3221", "VDD_CPU_GPU*", Coverage::package},
});

/// One for each package.
std::vector<fs::path> find_thermal_hwmons(const fs::path& root) {
  constexpr auto drivers = std::to_array<std::string_view>(
      {"coretemp", "k10temp", "zenpower", "cpu_thermal", "apm_xgene"});
  std::vector<fs::path> hwmons = sysfs::list(root / "sys/class/hwmon", "hwmon");
  std::erase_if(hwmons, [&](const fs::path& hwmon) {
    return std::ranges::count(drivers, sysfs::read_word(hwmon / "name")) == 0;
  });
  return hwmons;
}

/// The main one of each package.
std::vector<fs::path> find_thermometers(const fs::path& root) {
  std::vector<fs::path> files;
  for (const fs::path& hwmon : find_thermal_hwmons(root)) {
    // On some Ryzens the first channel, Tctl, is offset for the fan's sake.
    files.push_back(sysfs::labelled_input(hwmon, "temp", "Tdie").value_or(hwmon / "temp1_input"));
  }
  if (!files.empty()) return files;
  for (const fs::path& zone : sysfs::list(root / "sys/class/thermal", "thermal_zone")) {
    const std::string type = to_lower(sysfs::read_word(zone / "type"));
    if (type == "x86_pkg_temp" || type.starts_with("cpu")) files.push_back(zone / "temp");
  }
  return files;
}

sysfs::Thermometers find_all_thermometers(const fs::path& root) {
  sysfs::Thermometers all;
  const std::vector<fs::path> hwmons = find_thermal_hwmons(root);
  for (std::size_t index = 0; index < hwmons.size(); ++index) {
    all.add_hwmon(hwmons[index], hwmons.size() > 1 ? fmt::format("Chip {}: ", index) : "");
  }
  if (!hwmons.empty()) return all;
  for (const fs::path& zone : sysfs::list(root / "sys/class/thermal", "thermal_zone")) {
    const std::string type = sysfs::read_word(zone / "type");
    if (!to_lower(type).starts_with("gpu")) all.add(type, zone / "temp");
  }
  return all;
}

std::vector<fs::path> find_clocks(const fs::path& root) {
  const fs::path cpus = root / "sys/devices/system/cpu";
  std::vector<fs::path> files;
  for (const fs::path& policy : sysfs::list(cpus / "cpufreq", "policy")) {
    files.push_back(policy / "scaling_cur_freq");
  }
  if (!files.empty()) return files;
  for (const fs::path& cpu : sysfs::list(cpus, "cpu")) {
    const fs::path file = cpu / "cpufreq/scaling_cur_freq";
    if (sysfs::is_present(file)) files.push_back(file);
  }
  return files;
}

class CpuSensor : public Sensor {
 public:
  CpuSensor(const fs::path& root, Rapl rapl, std::optional<PowerRails> rails)
      : root_(root),
        stat_(root / "proc/stat"),
        meminfo_(root / "proc/meminfo"),
        cpuinfo_(root / "proc/cpuinfo"),
        thermometers_(find_thermometers(root)),
        clocks_(find_clocks(root)),
        rapl_(std::move(rapl)),
        rails_(std::move(rails)),
        input_(PowerRails::find_input(root)) {}

  void read(Instant now, Sample& sample) override {
    // The clocks alone are a file for each core.
    if (!slow_read_ || now - *slow_read_ > Seconds(0.45)) {
      slow_read_ = now;
      slow_ = {};
      read_memory(slow_);
      put(slow_, Metric::temperature, read_temperature());
      put(slow_, Metric::clock, read_clock());
    }
    sample = slow_;
    if (rails_) {
      put(sample, Metric::power, rails_->read_watts());
    } else {
      rapl_.read(now, sample);
    }
    if (input_) put(sample, Metric::platform_power, input_->read_watts());
    read_utilization(now, sample);
    if (cores_.is_due(now)) cores_.update(procfs::read_cores(root_), now);
    sample.core_loads = cores_.loads();
  }

  void restart() override {
    rapl_.restart();
    load_ = {};
    cores_ = {};
    slow_read_.reset();
  }

 private:
  void read_utilization(Instant now, Sample& sample) {
    const Sensed<std::string> text = sysfs::read_text(stat_, 256);
    if (!text) return sample.lack(Metric::utilization, text.error());
    const std::optional<CpuTicks> ticks = procfs::ticks_in(split(*text, '\n').front());
    if (!text->starts_with("cpu ") || !ticks) {
      return sample.lack(Metric::utilization, {"proc/stat does not begin with the line \"cpu\""});
    }
    sample.set(Metric::utilization, load_.update(*ticks, now));
  }

  void read_memory(Sample& sample) const {
    const std::string text = sysfs::read_text(meminfo_).value_or("");
    const auto bytes = [&](std::string_view key) -> Sensed<double> {
      const auto kibibytes = sysfs::leading_number(sysfs::field(text, key).value_or(""));
      if (!kibibytes) return absent("proc/meminfo does not give the memory");
      return *kibibytes * 1024;
    };
    const Sensed<double> total = bytes("MemTotal");
    const Sensed<double> available = bytes("MemAvailable");
    put(sample, Metric::memory_total, total);
    put(sample, Metric::memory_used,
        total ? available.map([&](double free) { return std::max(*total - free, 0.0); }) : total);
  }

  /// Of the hottest package.
  Sensed<double> read_temperature() const {
    Sensed<double> hottest = absent("the kernel shows no temperature for this processor",
                                    "on bare metal, the coretemp or k10temp driver gives it");
    for (const fs::path& file : thermometers_) {
      Sensed<double> celsius = sysfs::read_number(file, 1e3);
      if (!celsius) return celsius;
      hottest = std::max(hottest.value_or(*celsius), *celsius);
    }
    return hottest;
  }

  /// The mean of the cores that are online.
  Sensed<double> read_clock() const {
    double sum = 0;
    int count = 0;
    for (const fs::path& file : clocks_) {
      if (const Sensed<double> megahertz = sysfs::read_number(file, 1e3)) {
        sum += *megahertz;
        ++count;
      }
    }
    if (count > 0) return sum / count;
    const std::string first_core = sysfs::read_text(cpuinfo_, 512).value_or("");
    if (const auto stated = parse_double(sysfs::field(first_core, "cpu MHz").value_or(""))) {
      return *stated;
    }
    return absent("the kernel shows no clock for this processor");
  }

  fs::path root_;
  fs::path stat_;
  fs::path meminfo_;
  fs::path cpuinfo_;
  std::vector<fs::path> thermometers_;
  std::vector<fs::path> clocks_;
  Rapl rapl_;
  std::optional<PowerRails> rails_;
  std::optional<PowerRails> input_;
  CpuLoad load_;
  CoreLoads cores_;
  Sample slow_;
  std::optional<Instant> slow_read_;
};

/// What takes a file for each process or each core.
class SlowCpuSensor : public Sensor {
 public:
  explicit SlowCpuSensor(const fs::path& root)
      : root_(root), thermometers_(find_all_thermometers(root)) {}

  void read(Instant now, Sample& sample) override {
    sample.temperatures = thermometers_.read();
    if (processes_.is_due(now)) {
      const auto online = std::ranges::count_if(procfs::read_cores(root_),
                                                [](auto ticks) { return ticks.has_value(); });
      processes_.update(procfs::read_processes(root_), online, now,
                        [&](ProcessUse& process) { procfs::describe_process(root_, process); });
    }
    sample.processes = processes_.busiest();
  }
  void restart() override { processes_ = {}; }

 private:
  fs::path root_;
  sysfs::Thermometers thermometers_;
  ProcessLoads processes_;
};

}  // namespace

Sensed<std::vector<FoundDevice>> discover_cpu(const Machine& machine) {
  const fs::path& root = machine.root;
  Rapl rapl(root);
  const auto rails = rapl.is_readable() ? std::nullopt : PowerRails::find(root, processor_rails);
  if (!rapl.has_packages() && !rails && !sysfs::is_present(root / "proc/stat")) {
    return absent(fmt::format("there is no {}", (root / "proc/stat").string()));
  }
  const std::string processor = sysfs::read_text(root / "proc/cpuinfo").value_or("");
  DeviceInfo info{.id = "cpu",
                  .vendor = "cpu",
                  .name = sysfs::printable(processor_name_in(processor)),
                  .source = rapl.has_packages() ? "RAPL and procfs" : "procfs",
                  .coverage = rails ? rails->coverage() : Coverage::package};
  if (rails) info.source = rails->source() + " and procfs";
  const auto open_probe = [root, rails](const DeviceInfo& device) {
    return rails ? rails->open_probe(device) : Rapl(root).open_probe(device);
  };
  std::vector<FoundDevice> devices;
  devices.push_back({info, std::make_unique<CpuSensor>(root, std::move(rapl), rails),
                     std::make_unique<SlowCpuSensor>(root), open_probe});
  return devices;
}

}  // namespace wattlab::telemetry
