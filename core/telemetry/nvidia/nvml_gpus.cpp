#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/telemetry/energy_meter.h"
#include "core/telemetry/linux/sysfs.h"
#include "core/telemetry/nvidia/averaging.h"
#include "core/telemetry/nvidia/gpus.h"
#include "core/telemetry/nvidia/nvml.h"
#include "core/telemetry/nvidia/throttle.h"

namespace wattlab::telemetry::nvidia {
namespace {

using nvml::Return;
using Answer = tl::expected<double, Return>;

Answer answer(Return status, double value) {
  return status == Return::success ? Answer(value) : tl::unexpected(status);
}

bool is_unsupported(Return status) {
  return status == Return::not_supported || status == Return::function_not_found;
}

/// In a container the driver may give the host's process ids, which here name other processes or
/// none. So there a process is named only if it has the driver open.
std::string name_of_process(const fs::path& root, int pid) {
  std::error_code error;
  const fs::path pid_space = fs::read_symlink(root / "proc/self/ns/pid", error);
  const bool is_on_host = error || pid_space == "pid:[4026531836]";
  const auto is_driver = [&](const fs::path& descriptor) {
    return fs::read_symlink(descriptor, error).native().starts_with("/dev/nvidia");
  };
  const fs::path descriptors = root / "proc" / std::to_string(pid) / "fd";
  const bool is_it = is_on_host || std::ranges::any_of(sysfs::list(descriptors), is_driver);
  return is_it ? sysfs::process_name(root, pid) : "";
}

/// One GPU's calls, in the units of the table of metrics.
struct Gpu {
  std::shared_ptr<const nvml::Api> api;
  nvml::Device device = nullptr;
  fs::path root;
  fs::path pci;
  bool shares_module = false;
  bool averages = true;

  template <typename Function, typename... Args>
  Answer number(const Function& function, double divisor, Args... args) const {
    unsigned value = 0;
    const Return status = function(device, args..., &value);
    return answer(status, value / divisor);
  }

  Answer average_power() const { return number(api->average_power, 1e3); }

  Answer instant_power() const { return field_value(nvml::instant_power_field, 1e3); }

  std::vector<Temperature> temperatures() const {
    std::vector<Temperature> all;
    for (const auto& [name, celsius] :
         {std::pair("GPU", number(api->temperature, 1, 0)),
          {"Memory", field_value(nvml::memory_temperature_field, 1)}}) {
      // A GPU with no thermometer in its memory may answer 0.
      if (celsius && *celsius > 0 && is_possible(Metric::temperature, *celsius))
        all.push_back({name, *celsius});
    }
    return all;
  }

  Answer field_value(unsigned id, double divisor) const {
    nvml::FieldValue field{.field = id};
    Return status = api->fields(device, 1, &field);
    if (status == Return::success) status = field.status;
    const double value = field.type == nvml::ValueType::real
                             ? std::bit_cast<double>(field.value)
                             : static_cast<std::uint32_t>(field.value);
    return answer(status, value / divisor);
  }

  Answer energy() const {
    // The counter of a Grace Hopper includes the processor. The readings of power do not.
    if (shares_module) return tl::unexpected(Return::not_supported);
    std::uint64_t millijoules = 0;
    const Return status = api->energy(device, &millijoules);
    return answer(status, static_cast<double>(millijoules) / 1e3);
  }

  /// Idleness and the clocks that the user has set are not throttling.
  Answer throttle() const {
    std::uint64_t reasons = 0;
    const Return status = api->throttle_reasons(device, &reasons);
    return answer(status, throttle_of(reasons).bits());
  }

  bool is_in_mig_mode() const {
    unsigned current = 0;
    unsigned pending = 0;
    return api->mig_mode(device, &current, &pending) == Return::success && current != 0;
  }

  /// Those in `known` keep their names, which are slow to find.
  tl::expected<std::vector<ProcessUse>, Return> processes(
      std::span<const ProcessUse> known = {}) const {
    std::map<unsigned, std::optional<std::uint64_t>> memory_by_pid;
    bool listed = false;
    for (const auto& list : {api->compute_processes, api->graphics_processes}) {
      const auto entries = fetch<nvml::ProcessInfo>(
          [&](unsigned* count, nvml::ProcessInfo* into) { return list(device, count, into); });
      if (!entries && entries.error() == Return::no_permission)
        return tl::unexpected(entries.error());
      if (!entries) continue;
      listed = true;
      for (const nvml::ProcessInfo& entry : *entries) {
        std::optional<std::uint64_t>& memory = memory_by_pid[entry.pid];
        if (entry.memory != nvml::value_not_available) memory = entry.memory;
      }
    }
    if (!listed) return tl::unexpected(Return::not_supported);
    std::vector<ProcessUse> all;
    for (const auto& [number, memory] : memory_by_pid) {
      const auto pid = static_cast<int>(number);
      const auto before = std::ranges::find(known, pid, &ProcessUse::pid);
      all.push_back(
          {pid, before == known.end() ? name_of_process(root, pid) : before->name, memory});
    }
    return all;
  }

  /// A list that may grow between the call that sizes it and the one that fills it.
  template <typename Entry, typename Call>
  static tl::expected<std::vector<Entry>, Return> fetch(const Call& call) {
    constexpr unsigned most = 1 << 16;
    for (unsigned room = 128; room <= most;) {
      std::vector<Entry> entries(room);
      unsigned count = room;
      const Return status = call(&count, entries.data());
      if (status == Return::success) {
        entries.resize(std::min(count, room));
        return entries;
      }
      if (status != Return::insufficient_size) return tl::unexpected(status);
      room = std::max(count, room * 2);
    }
    return tl::unexpected(Return::insufficient_size);
  }

  bool may_read(Sample& sample) const {
    if (sysfs::is_asleep(pci)) sample.lack_all(DeviceState::asleep, sysfs::asleep());
    return sample.state == DeviceState::active;
  }

  Absence explain(Metric metric, Return status) const {
    const std::string what =
        metric == Metric::memory_total ? "memory" : to_lower(describe(metric).label);
    if ((is_unsupported(status) || status == Return::no_permission) && is_in_mig_mode()) {
      return {fmt::format("a GPU in MIG mode does not report its {}", what)};
    }
    if (!is_unsupported(status)) {
      return {fmt::format("NVML did not give the {}: {}", what, abi::name_of(status))};
    }
    if (what == "memory") return {"the GPU reports no memory of its own; it may share the host's"};
    return {fmt::format("the GPU does not report its {}", what)};
  }

  void put(Sample& sample, Metric metric, const Answer& value) const {
    if (sample.state != DeviceState::active) return;
    if (value) return sample.set(metric, *value);
    if (value.error() == Return::gpu_is_lost || value.error() == Return::gpu_not_found) {
      sample.lack_all(DeviceState::gone, sysfs::gone());
    } else if (describe(metric).basic || !is_unsupported(value.error())) {
      sample.lack(metric, explain(metric, value.error()));
    }
  }
};

/// The calls that take microseconds.
class NvmlSensor : public Sensor {
 public:
  explicit NvmlSensor(Gpu gpu) : gpu_(std::move(gpu)) {}

  void read(Instant /*now*/, Sample& sample) override {
    if (!gpu_.may_read(sample)) return;
    const nvml::Api& api = *gpu_.api;
    const Answer average = gpu_.average_power();
    const Answer instant = gpu_.instant_power();
    gpu_.put(sample, Metric::power, instant ? instant : average);
    if (instant && gpu_.averages) gpu_.put(sample, Metric::average_power, average);
    gpu_.put(sample, Metric::power_limit, gpu_.number(api.power_limit, 1e3));
    nvml::Utilization use{};
    const Return status = api.utilization(gpu_.device, &use);
    gpu_.put(sample, Metric::utilization, answer(status, use.gpu));
    read_memory(sample);
    gpu_.put(sample, Metric::temperature, gpu_.number(api.temperature, 1, 0));
    gpu_.put(sample, Metric::clock, gpu_.number(api.clock, 1, nvml::ClockType::sm));
    gpu_.put(sample, Metric::memory_clock, gpu_.number(api.clock, 1, nvml::ClockType::memory));
    gpu_.put(sample, Metric::throttle, gpu_.throttle());
  }

 private:
  void read_memory(Sample& sample) const {
    nvml::MemoryV2 memory;
    Return status = gpu_.api->memory_v2(gpu_.device, &memory);
    if (status == Return::function_not_found) {
      nvml::Memory old{};
      status = gpu_.api->memory(gpu_.device, &old);
      memory = {.total = old.total, .used = old.used};
    }
    gpu_.put(sample, Metric::memory_used, answer(status, static_cast<double>(memory.used)));
    gpu_.put(sample, Metric::memory_total, answer(status, static_cast<double>(memory.total)));
  }

  Gpu gpu_;
};

/// PCIe throughput blocks for 20 ms a call, and the energy counter takes 2.5 ms.
class SlowNvmlSensor : public Sensor {
 public:
  explicit SlowNvmlSensor(Gpu gpu) : gpu_(std::move(gpu)) {}

  void read(Instant now, Sample& sample) override {
    if (!gpu_.may_read(sample)) return;
    const nvml::Api& api = *gpu_.api;
    if (auto processes = gpu_.processes(listed_))
      sample.processes = listed_ = std::move(*processes);
    if (sample.processes && !sample.processes->empty()) add_shares(*sample.processes);
    sample.temperatures = gpu_.temperatures();
    gpu_.put(sample, Metric::fan, gpu_.number(api.fan, 1));
    if (!energy_read_ || now - *energy_read_ > Seconds(9.5)) {
      energy_read_ = now;
      energy_ = gpu_.energy();
      listed_.clear();
    }
    gpu_.put(sample, Metric::energy, energy_);
    for (const auto& [metric, counter] :
         {std::pair(Metric::pcie_receive, nvml::PcieCounter::receive),
          {Metric::pcie_transmit, nvml::PcieCounter::transmit}}) {
      gpu_.put(sample, metric, gpu_.number(api.pcie_throughput, 1.0 / 1024, counter));
    }
  }

 private:
  void add_shares(std::vector<ProcessUse>& processes) {
    const auto samples = Gpu::fetch<nvml::ProcessUtilization>([&](unsigned* count, auto* into) {
      return gpu_.api->process_utilization(gpu_.device, into, count, last_stamp_);
    });
    // The driver keeps samples only of processes that ran, and says "not found" if none did.
    if (!samples && samples.error() != Return::not_found) return;
    for (ProcessUse& process : processes) process.share = Percent(0);
    if (!samples) return;
    for (const nvml::ProcessUtilization& sample : *samples) {
      last_stamp_ = std::max(last_stamp_, sample.timestamp);
      const auto process =
          std::ranges::find(processes, static_cast<int>(sample.pid), &ProcessUse::pid);
      if (process != processes.end() && sample.sm <= 100) process->share = Percent(sample.sm);
    }
  }

  Gpu gpu_;
  /// Cleared now and then, since a process can change its name.
  std::vector<ProcessUse> listed_;
  std::uint64_t last_stamp_ = 0;
  std::optional<Instant> energy_read_;
  Answer energy_;
};

class NvmlProbe : public EnergyProbe {
 public:
  NvmlProbe(Gpu gpu, const DeviceInfo& device)
      : gpu_(std::move(gpu)), has_instant_(gpu_.instant_power().has_value()) {
    const auto processes = gpu_.processes();
    // As measured on an H200, where the other reading of power is a mean over one second.
    info_ = {.device = device,
             .has_energy = gpu_.energy().has_value(),
             .has_power = has_instant_ || gpu_.average_power().has_value(),
             .update_period = Seconds(0.1),
             .power_lag = Seconds(has_instant_ || !gpu_.averages ? 0.13 : 1.1),
             .is_partitioned = gpu_.is_in_mig_mode(),
             .hides_processes = !processes && processes.error() == Return::no_permission};
  }

  const ProbeInfo& info() const override { return info_; }

  std::optional<Joules> energy() override {
    const Answer joules = gpu_.energy();
    return joules ? counter_.update(Joules(*joules), Clock::now()) : std::nullopt;
  }
  std::optional<Watts> power() override {
    const Answer watts = has_instant_ ? gpu_.instant_power() : gpu_.average_power();
    return watts ? std::optional(Watts(*watts)) : std::nullopt;
  }
  Throttle throttle() override {
    return Throttle(static_cast<unsigned>(gpu_.throttle().value_or(0)));
  }
  std::vector<ProcessUse> other_processes() override {
    std::vector<ProcessUse> others = gpu_.processes().value_or(std::vector<ProcessUse>());
    if (std::erase_if(others, [](const ProcessUse& one) { return one.pid == ::getpid(); }) > 0) {
      return others;
    }
    // This process is listed under the host's id, and nothing tells which of those that is.
    for (ProcessUse& process : others) {
      if (process.name.empty()) process.pid = 0;
    }
    const auto own = std::ranges::find(others, 0, &ProcessUse::pid);
    if (own != others.end()) others.erase(own);
    return others;
  }

 private:
  Gpu gpu_;
  bool has_instant_;
  ProbeInfo info_;
  EnergyCounter counter_;
};

template <typename Function, typename... Args>
std::string text_from(const Function& function, Args... args) {
  std::array<char, 97> text{};
  const Return status = function(args..., text.data(), text.size() - 1);
  return status == Return::success ? sysfs::printable(text.data()) : "";
}

/// Grace Hopper and Grace Blackwell. Driver 535 says "GH200 120GB", without the maker.
bool is_beside_grace(std::string_view name) {
  constexpr std::string_view maker = "NVIDIA ";
  if (name.starts_with(maker)) name.remove_prefix(maker.size());
  return name.starts_with("GH") || name.starts_with("GB");
}

FoundDevice describe_gpu(Gpu gpu) {
  const nvml::Api& api = *gpu.api;
  DeviceInfo info{.vendor = "nvidia",
                  .name = text_from(api.name, gpu.device),
                  .source = "NVML",
                  .uuid = text_from(api.uuid, gpu.device),
                  .driver_version = text_from(api.driver_version)};
  if (nvml::PciInfo pci{}; api.pci_info(gpu.device, &pci) == Return::success) {
    info.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
  }
  // The figure leaves out the module's processor.
  if (is_beside_grace(info.name)) {
    info.coverage = Coverage::module;
    gpu.shares_module = true;
  }
  gpu.averages = averages_power(info.name);
  if (gpu.averages && !gpu.instant_power()) info.power_window = averaging_window;
  gpu.pci = pci_folder(gpu.root, info.pci_address);
  const auto open_probe = [gpu](const DeviceInfo& device) -> Sensed<std::unique_ptr<EnergyProbe>> {
    auto probe = std::make_unique<NvmlProbe>(gpu, device);
    if (probe->info().has_energy || probe->info().has_power) return probe;
    const Answer power = gpu.average_power();
    return tl::unexpected(gpu.explain(Metric::power, power ? Return::no_data : power.error()));
  };
  return {info, std::make_unique<NvmlSensor>(gpu), std::make_unique<SlowNvmlSensor>(gpu),
          open_probe};
}

}  // namespace

Sensed<std::vector<FoundDevice>> find_with_nvml(Library library, const fs::path& root,
                                                const PciGpus& gpus) {
  const bool all_awake = gpus.asleep.empty();
  const auto api = nvml::Api::open(std::move(library), all_awake);
  if (!api) return tl::unexpected(api.error());
  auto count = static_cast<unsigned>(gpus.awake.size());
  Return status = all_awake ? (*api)->count(&count) : Return::success;
  if (status != Return::success) count = 0;

  std::vector<FoundDevice> devices;
  for (unsigned index = 0; index < count; ++index) {
    Gpu gpu{.api = *api, .root = root};
    // A scheduler hides other jobs' GPUs by refusing their handles.
    status = all_awake ? (*api)->by_index(index, &gpu.device)
                       : (*api)->by_address(gpus.awake[index].c_str(), &gpu.device);
    if (status == Return::success) devices.push_back(describe_gpu(std::move(gpu)));
  }
  if (!devices.empty()) return devices;
  if (status == Return::success) return absent("NVML lists no GPU");
  return absent("NVML opens no GPU: " + abi::name_of(status));
}

}  // namespace wattlab::telemetry::nvidia
