#include "core/telemetry/cpu/rapl.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/telemetry/linux/sysfs.h"

namespace wattlab::telemetry {
namespace {

std::optional<Metric> metric_of_zone(std::string_view name) {
  if (name.starts_with("package")) return Metric::power;
  if (name == "core") return Metric::core_power;
  if (name == "uncore") return Metric::graphics_power;
  if (name == "dram") return Metric::dram_power;
  if (name.starts_with("psys")) return Metric::platform_power;
  return std::nullopt;
}

/// Counters that cannot be read are taken to be the same.
bool is_same_counter(const fs::path& one, const fs::path& other) {
  constexpr double slack = 0.005;
  const Sensed<double> before = sysfs::read_number(one);
  const Sensed<double> between = sysfs::read_number(other);
  const Sensed<double> later = sysfs::read_number(one);
  if (!before || !between || !later) return true;
  const auto [low, high] = std::minmax(*before, *later);
  return *between > low * (1 - slack) && *between < high * (1 + slack);
}

/// By the number of the NUMA node. Nodes that are only memory are left out.
std::map<std::size_t, double> sockets_of_nodes(const fs::path& root) {
  const fs::path system = root / "sys/devices/system";
  std::map<std::size_t, double> sockets;
  for (const fs::path& node : sysfs::list(system / "node", "node")) {
    const auto number = parse_integer<std::size_t>(node.filename().string().substr(4));
    const std::string cores = sysfs::read_word(node / "cpulist");
    const std::string first = "cpu" + cores.substr(0, cores.find_first_of("-,"));
    const auto socket = sysfs::read_number(system / "cpu" / first / "topology/physical_package_id");
    if (number && socket) sockets[*number] = *socket;
  }
  return sockets;
}

/// AMD's drivers read "Esocket1" on NUMA node 1, and a socket may have four nodes. Empty if no
/// counter is on some socket.
std::vector<fs::path> one_for_each_socket(const fs::path& root, std::vector<fs::path> counters) {
  const std::map<std::size_t, double> sockets = sockets_of_nodes(root);
  if (sockets.empty()) return counters;
  std::set<double> seen;
  std::vector<fs::path> kept;
  for (const auto& [node, socket] : sockets) {
    if (!seen.insert(socket).second) continue;
    if (node >= counters.size()) return {};
    kept.push_back(counters[node]);
  }
  return kept;
}

Absence explain_no_zones(std::string_view processor) {
  if (sysfs::field(processor, "CPU implementer")) {
    return {"the kernel shows no power sensor for this Arm processor",
            "on Grace, load the driver of its meters:\nsudo modprobe acpi_power_meter"};
  }
  if (sysfs::field(processor, "flags").value_or("").find("hypervisor") != std::string::npos) {
    return {"this virtual machine hides the processor's energy counters (RAPL)",
            "power needs bare metal with an Intel or AMD processor, a GPU, or a Mac"};
  }
  return {"the kernel shows no energy counters (RAPL) for this processor",
          "on Intel or AMD, outside a container, load their driver:\nsudo modprobe intel_rapl_msr"};
}

class RaplProbe : public EnergyProbe {
 public:
  struct Package {
    fs::path file;
    EnergyCounter counter;
  };

  RaplProbe(const DeviceInfo& device, std::vector<Package> packages)
      : info_{.device = device, .has_energy = true, .update_period = Seconds(0x1p-10)},
        packages_(std::move(packages)) {
    info_.device.source = "RAPL";
  }

  const ProbeInfo& info() const override { return info_; }

  std::optional<Joules> energy() override {
    std::optional<Joules> sum = Joules();
    for (Package& package : packages_) {
      const Sensed<Joules> raw = sysfs::read_microjoules(package.file);
      const auto total = raw ? package.counter.update(*raw, Clock::now()) : std::nullopt;
      sum = sum && total ? std::optional(*sum + *total) : std::nullopt;
    }
    return sum;
  }

 private:
  ProbeInfo info_;
  std::vector<Package> packages_;
};

}  // namespace

Rapl::Rapl(const fs::path& root) {
  const std::string processor = sysfs::read_text(root / "proc/cpuinfo").value_or("");
  add_powercap_zones(root, sysfs::field(processor, "vendor_id").value_or(""));
  if (!is_readable()) prefer_hwmon_sockets(root);
  if (!has_packages()) why_none_ = explain_no_zones(processor);
}

void Rapl::add_powercap_zones(const fs::path& root, std::string_view vendor) {
  std::map<std::string, fs::path> first_dies;
  // AMD's zones have this name too. intel-rapl-mmio repeats them.
  for (const fs::path& folder : sysfs::list(root / "sys/class/powercap", "intel-rapl:")) {
    const std::string name = sysfs::read_word(folder / "name");
    const std::optional<Metric> metric = metric_of_zone(name);
    if (!metric) continue;
    if (metric == Metric::core_power && (vendor == "AuthenticAMD" || vendor == "HygonGenuine")) {
      has_lone_core_ = true;
      continue;
    }
    const fs::path counter = folder / "energy_uj";
    // Intel's dies count for themselves. AMD's, as in "package-0-die-1", repeat their socket.
    if (const std::size_t die = name.find("-die-"); die != name.npos && vendor != "GenuineIntel") {
      const auto [first, is_first] = first_dies.try_emplace(name.substr(0, die), counter);
      if (!is_first && is_same_counter(first->second, counter)) continue;
    }
    const Sensed<Joules> top = sysfs::read_microjoules(folder / "max_energy_range_uj");
    const std::optional<Joules> range = top ? std::optional(*top) : std::nullopt;
    const auto stillness = metric == Metric::graphics_power ? EnergyMeter::Stillness::switched_off
                                                            : EnergyMeter::Stillness::broken;
    zones_.push_back({*metric, counter, range, EnergyMeter(range, stillness)});
  }
}

/// These drivers count in 64 bits, and zenergy lets any user read.
void Rapl::prefer_hwmon_sockets(const fs::path& root) {
  for (const fs::path& hwmon : sysfs::list(root / "sys/class/hwmon", "hwmon")) {
    const std::string driver = sysfs::read_word(hwmon / "name");
    if (driver != "amd_energy" && driver != "zenergy") continue;
    const std::vector<fs::path> sockets =
        one_for_each_socket(root, sysfs::labelled_inputs(hwmon, "energy", "Esocket"));
    if (sockets.empty() || (has_packages() && !sysfs::read_number(sockets.front()))) continue;
    zones_.clear();
    for (const fs::path& file : sockets) zones_.push_back({Metric::power, file, {}, EnergyMeter()});
    return;
  }
}

bool Rapl::has_packages() const {
  return std::ranges::count(zones_, Metric::power, &Zone::metric) > 0;
}

bool Rapl::is_readable() const {
  const auto package = std::ranges::find(zones_, Metric::power, &Zone::metric);
  return package != zones_.end() && sysfs::read_number(package->counter).has_value();
}

void Rapl::read(Instant now, Sample& sample) {
  if (!why_none_.reason.empty()) sample.lack(Metric::power, why_none_);
  if (has_lone_core_) sample.lack(Metric::core_power, {"AMD's core zone counts only one core"});
  std::map<Metric, Sensed<std::optional<Watts>>> sums;
  for (Zone& zone : zones_) {
    const auto power = zone.meter.update(sysfs::read_microjoules(zone.counter), now);
    auto& sum = sums.try_emplace(zone.metric, std::optional(Watts())).first->second;
    // A sum that lacks one package would be a dip that never happened.
    if (sum && power && *sum && *power) {
      **sum += **power;
    } else if (sum && (!power || !*power)) {
      sum = power;
    }
  }
  for (const auto& [metric, sum] : sums) put(sample, metric, sum);
  if (!limit_read_ || now - *limit_read_ > Seconds(5)) read_limit(now);
  sample.set(Metric::power_limit, limit_);
}

void Rapl::read_limit(Instant now) {
  // Firmware that sets no limit writes the largest number that fits, about 4 kW.
  constexpr double no_limit = 2000;
  limit_read_ = now;
  limit_.reset();
  double sum = 0;
  for (const Zone& zone : zones_) {
    if (zone.metric != Metric::power) continue;
    const auto watts =
        sysfs::read_number(zone.counter.parent_path() / "constraint_0_power_limit_uw", 1e6);
    if (!watts || *watts <= 0 || *watts > no_limit) return;
    sum += *watts;
  }
  if (sum > 0) limit_ = sum;
}

void Rapl::restart() {
  for (Zone& zone : zones_) zone.meter.restart();
}

Sensed<std::unique_ptr<EnergyProbe>> Rapl::open_probe(const DeviceInfo& device) const {
  std::vector<RaplProbe::Package> packages;
  for (const Zone& zone : zones_) {
    if (zone.metric != Metric::power) continue;
    if (const auto raw = sysfs::read_number(zone.counter); !raw) return tl::unexpected(raw.error());
    packages.push_back({zone.counter, EnergyCounter(zone.range)});
  }
  if (packages.empty()) return tl::unexpected(why_none_);
  return std::make_unique<RaplProbe>(device, std::move(packages));
}

}  // namespace wattlab::telemetry
