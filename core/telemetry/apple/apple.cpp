#include "core/telemetry/apple/apple.h"

#include <algorithm>
#include <map>

#include "core/abi/record.h"
#include "core/base/text.h"
#include "core/telemetry/apple/energy_model.h"
#include "core/telemetry/cpu/load.h"
#include "core/telemetry/energy_meter.h"
#include "core/telemetry/linux/sysfs.h"

namespace wattlab::telemetry {
namespace {

using namespace apple;
using SharedFrameworks = std::shared_ptr<const Frameworks>;

class RailMeter {
 public:
  RailMeter(std::shared_ptr<EnergyModel> model, Rail rail, Metric metric)
      : model_(std::move(model)), rail_(rail), metric_(metric) {}

  void read(Instant now, Sample& sample) {
    // Young enough to be this tick's.
    const RailEnergy energy = model_->read(rail_, now, Seconds(0.005));
    if (std::exchange(resets_, energy.resets) != energy.resets) restart();
    const bool is_first = !std::exchange(has_read_, true);
    is_batched_ |= std::exchange(last_time_, energy.time) == energy.time && !is_first;
    if (energy.total && !energy.time) return;
    // A batch may have a tail a few milliseconds later, which is counted with the next. Without a
    // stamp it seems to come a whole tick later.
    const Seconds shortest_span(is_batched_ && !energy.is_stamped ? 0.5 : 0.05);
    const Instant time = energy.time.value_or(now);
    if (!counted_ || time - *counted_ >= shortest_span) counted_ = time;
    put(sample, metric_, meter_.update(energy.total, *counted_));
  }
  void restart() {
    meter_.restart();
    counted_.reset();
  }

 private:
  std::shared_ptr<EnergyModel> model_;
  Rail rail_;
  Metric metric_;
  EnergyMeter meter_{std::nullopt, EnergyMeter::Stillness::switched_off};
  bool has_read_ = false;
  bool is_batched_ = false;
  std::optional<Instant> last_time_;
  /// The end of the span whose power is shown.
  std::optional<Instant> counted_;
  unsigned resets_ = 0;
};

class RailProbe : public EnergyProbe {
 public:
  RailProbe(DeviceInfo device, std::shared_ptr<EnergyModel> model, Rail rail)
      : info_{.device = std::move(device), .has_energy = true},
        model_(std::move(model)),
        rail_(rail) {
    if (rail != Rail::gpu) info_.batch_period = batch_period;
  }

  const ProbeInfo& info() const override { return info_; }
  std::optional<Joules> energy() override {
    // A sample takes the CPU 3 ms. With stamps, taking fewer costs no precision.
    const RailEnergy energy = model_->read(rail_, Clock::now(), Seconds(counted_ ? 0.04 : 0));
    counted_ = energy.is_stamped ? energy.time : std::nullopt;
    const bool was_reset =
        std::exchange(resets_, energy.resets).value_or(energy.resets) != energy.resets;
    return energy.total && !was_reset ? std::optional(*energy.total) : std::nullopt;
  }
  std::optional<Instant> counted_at() const override { return counted_; }

 private:
  ProbeInfo info_;
  std::shared_ptr<EnergyModel> model_;
  Rail rail_;
  std::optional<Instant> counted_;
  std::optional<unsigned> resets_;
};

Port find_accelerator(const Frameworks& frameworks) {
  return frameworks.IOServiceGetMatchingService(0, frameworks.IOServiceMatching("IOAccelerator"));
}

Sensed<double> installed_memory(const Frameworks& frameworks) {
  const std::optional<std::uint64_t> bytes = frameworks.system_number("hw.memsize");
  if (!bytes) return absent("the system does not give hw.memsize");
  return static_cast<double>(*bytes);
}

class GpuSensor : public Sensor {
 public:
  GpuSensor(SharedFrameworks frameworks, std::shared_ptr<EnergyModel> model)
      : frameworks_(std::move(frameworks)),
        accelerator_(*frameworks_, find_accelerator(*frameworks_)),
        power_(std::move(model), Rail::gpu, Metric::power) {}

  void read(Instant now, Sample& sample) override {
    power_.read(now, sample);
    const Owned statistics = frameworks_->property(accelerator_.port(), "PerformanceStatistics");
    const auto statistic = [&](const char* key) -> Sensed<double> {
      const auto value = frameworks_->integer(frameworks_->member(statistics.get(), key));
      if (!value || *value < 0) return absent(fmt::format("this chip gives no \"{}\"", key));
      return static_cast<double>(*value);
    };
    put(sample, Metric::utilization, statistic("Device Utilization %"));
    put(sample, Metric::renderer_utilization, statistic("Renderer Utilization %"));
    put(sample, Metric::memory_used, statistic("In use system memory"));
    put(sample, Metric::memory_total, installed_memory(*frameworks_));
  }
  void restart() override { power_.restart(); }

 private:
  SharedFrameworks frameworks_;
  IoObject accelerator_;
  RailMeter power_;
};

/// Each process that uses the GPU has children of the accelerator, which count its time.
class GpuClients : public Sensor {
 public:
  explicit GpuClients(SharedFrameworks frameworks)
      : frameworks_(std::move(frameworks)),
        accelerator_(*frameworks_, find_accelerator(*frameworks_)) {}

  void read(Instant now, Sample& sample) override {
    Port port = 0;
    if (frameworks_->IORegistryEntryGetChildIterator(accelerator_.port(), "IOService", &port) !=
        0) {
      return;
    }
    const IoObject iterator(*frameworks_, port);
    std::map<int, Client> clients;
    while (const IoObject child{*frameworks_, frameworks_->IOIteratorNext(port)}) {
      add(child.port(), clients);
    }
    sample.processes.emplace();
    for (const auto& [pid, client] : clients) {
      ProcessUse& process = sample.processes->emplace_back(ProcessUse{pid, client.name});
      const std::optional<Seconds> before = clients_[pid].busy;
      if (before && client.busy >= before && now > read_) {
        process.share = Percent(std::min(100 * ((*client.busy - *before) / (now - read_)), 100.0));
      }
    }
    clients_ = std::move(clients);
    read_ = now;
  }
  void restart() override { clients_.clear(); }

 private:
  struct Client {
    std::string name;
    std::optional<Seconds> busy;
  };

  void add(Port child, std::map<int, Client>& clients) const {
    // "pid 412, WindowServer"
    const std::string creator =
        frameworks_->text(frameworks_->property(child, "IOUserClientCreator").get());
    const std::size_t comma = creator.find(',');
    if (!creator.starts_with("pid ") || comma == creator.npos) return;
    const std::optional<int> pid = parse_integer<int>(creator.substr(4, comma - 4));
    if (!pid) return;
    Client& client = clients[*pid];
    client.name = trim(std::string_view(creator).substr(comma + 1));
    const Owned uses = frameworks_->property(child, "AppUsage");
    for (const Ref use : frameworks_->elements(uses.get())) {
      if (const auto time = frameworks_->integer(frameworks_->member(use, "accumulatedGPUTime"))) {
        client.busy = client.busy.value_or(Seconds()) + std::chrono::nanoseconds(*time);
      }
    }
  }

  SharedFrameworks frameworks_;
  IoObject accelerator_;
  std::map<int, Client> clients_;
  Instant read_;
};

class AneSensor : public Sensor {
 public:
  explicit AneSensor(std::shared_ptr<EnergyModel> model)
      : power_(std::move(model), Rail::ane, Metric::power) {}

  void read(Instant now, Sample& sample) override { power_.read(now, sample); }
  void restart() override { power_.restart(); }

 private:
  RailMeter power_;
};

struct PageCounts : abi::Record<PageCounts, 152> {
  static constexpr int flavor = 4;
  static constexpr Field<std::uint32_t, 12> wired{"wired"};
  static constexpr Field<std::uint32_t, 88> purgeable{"purgeable"};
  static constexpr Field<std::uint32_t, 128> compressed{"compressor"};
  static constexpr Field<std::uint32_t, 140> anonymous{"internal"};
};

class CpuSensor : public Sensor {
 public:
  CpuSensor(SharedFrameworks frameworks, const std::shared_ptr<EnergyModel>& model)
      : frameworks_(std::move(frameworks)),
        host_(frameworks_->mach_host_self()),
        power_(model, Rail::cpu, Metric::power),
        dram_power_(model, Rail::dram, Metric::dram_power) {}

  void read(Instant now, Sample& sample) override {
    power_.read(now, sample);
    dram_power_.read(now, sample);
    if (const auto cores = read_ticks()) {
      CpuTicks all;
      for (const CpuTicks& core : *cores) all = {all.busy + core.busy, all.idle + core.idle};
      sample.set(Metric::utilization, load_.update(all, now));
      if (cores_.is_due(now))
        cores_.update(std::vector<std::optional<CpuTicks>>(cores->begin(), cores->end()), now);
      sample.core_loads = cores_.loads();
    } else {
      sample.lack(Metric::utilization, cores.error());
    }
    put(sample, Metric::memory_used, used_memory());
    put(sample, Metric::memory_total, installed_memory(*frameworks_));
  }

  void restart() override {
    power_.restart();
    dram_power_.restart();
    load_ = {};
    cores_ = {};
  }

 private:
  /// Core by core, since all programs together get only 2 to 10 fresh totals a second.
  Sensed<std::vector<CpuTicks>> read_ticks() const {
    constexpr int load_flavor = 2;
    // For each core: user, system, idle and nice.
    constexpr std::uint32_t states = 4;
    constexpr std::uint32_t idle_state = 2;
    std::uint32_t cores = 0;
    std::uint32_t* counts = nullptr;
    std::uint32_t words = 0;
    if (frameworks_->host_processor_info(host_, load_flavor, &cores, &counts, &words) != 0) {
      return absent("the kernel refused its statistics");
    }
    std::vector<CpuTicks> ticks(words / states);
    for (std::uint32_t i = 0; i < ticks.size() * states; ++i) {
      CpuTicks& core = ticks[i / states];
      (i % states == idle_state ? core.idle : core.busy) += counts[i];
    }
    frameworks_->vm_deallocate(frameworks_->mach_task_self(), counts, words * sizeof *counts);
    return ticks;
  }

  /// As Activity Monitor counts it.
  Sensed<double> used_memory() const {
    const std::optional<std::uint64_t> page = frameworks_->system_number("hw.pagesize");
    if (!page) return absent("the system does not give hw.pagesize");
    alignas(8) PageCounts pages;
    std::uint32_t words = sizeof pages / 4;
    if (frameworks_->host_statistics64(host_, PageCounts::flavor, &pages, &words) != 0) {
      return absent("the kernel refused its statistics");
    }
    return (0.0 + pages[PageCounts::anonymous] - pages[PageCounts::purgeable] +
            pages[PageCounts::wired] + pages[PageCounts::compressed]) *
           static_cast<double>(*page);
  }

  SharedFrameworks frameworks_;
  Port host_;
  RailMeter power_;
  RailMeter dram_power_;
  CpuLoad load_;
  CoreLoads cores_;
};

struct TaskInfo : abi::Record<TaskInfo, 96> {
  static constexpr int flavor = 4;
  static constexpr Field<std::uint64_t, 8> resident_bytes{"pti_resident_size"};
  // In the units of mach_absolute_time.
  static constexpr Field<std::uint64_t, 16> user_time{"pti_total_user"};
  static constexpr Field<std::uint64_t, 24> system_time{"pti_total_system"};
};

/// Only root is told of other users' processes.
class CpuClients : public Sensor {
 public:
  explicit CpuClients(SharedFrameworks frameworks) : frameworks_(std::move(frameworks)) {}

  void read(Instant now, Sample& sample) override {
    if (processes_.is_due(now)) {
      processes_.update(list(), frameworks_->system_number("hw.logicalcpu").value_or(1), now,
                        [this](ProcessUse& process) { describe_process(process); });
    }
    sample.processes = processes_.busiest();
  }
  void restart() override { processes_ = {}; }

 private:
  std::vector<ProcessTime> list() const {
    constexpr int most = 1 << 15;
    std::vector<int> pids(most);
    pids.resize(
        std::clamp(frameworks_->proc_listallpids(pids.data(), most * sizeof(int)), 0, most));
    std::vector<ProcessTime> all;
    for (const int pid : pids) {
      const std::optional<TaskInfo> task = task_of(pid);
      if (!task) continue;
      const std::uint64_t ticks = (*task)[TaskInfo::user_time] + (*task)[TaskInfo::system_time];
      all.push_back({pid, frameworks_->tick * static_cast<double>(ticks)});
    }
    return all;
  }

  std::optional<TaskInfo> task_of(int pid) const {
    alignas(8) TaskInfo task;
    const int bytes = frameworks_->proc_pidinfo(pid, TaskInfo::flavor, 0, &task, sizeof task);
    return bytes > 0 ? std::optional(task) : std::nullopt;
  }

  void describe_process(ProcessUse& process) const {
    std::array<char, 64> name{};
    frameworks_->proc_name(process.pid, name.data(), name.size() - 1);
    process.name = sysfs::printable(name.data());
    if (const auto task = task_of(process.pid))
      process.memory_bytes = (*task)[TaskInfo::resident_bytes];
  }

  SharedFrameworks frameworks_;
  ProcessLoads processes_;
};

}  // namespace

Sensed<std::vector<FoundDevice>> discover_apple(const Machine& machine) {
  const Result<SharedFrameworks> loaded = Frameworks::load(machine);
  if (!loaded) return absent("this is not a Mac: CoreFoundation and IOKit do not load");
  const SharedFrameworks& frameworks = *loaded;
  const auto model = std::make_shared<EnergyModel>(frameworks, machine);
  const std::string chip = frameworks->system_text("machdep.cpu.brand_string");

  std::vector<FoundDevice> devices;
  const auto add = [&](const char* id, const char* part, Rail rail,
                       std::unique_ptr<Sensor> sensor) {
    const DeviceInfo info{.id = id,
                          .vendor = rail == Rail::cpu ? "cpu" : "apple",
                          .name = std::string(trim(chip + part)),
                          .source = "IOReport",
                          .coverage = Coverage::block};
    const auto open_probe =
        [model, rail](const DeviceInfo& device) -> Sensed<std::unique_ptr<EnergyProbe>> {
      const RailEnergy energy = model->read(rail, Clock::now(), Seconds(0));
      if (!energy.total) return tl::unexpected(energy.total.error());
      return std::make_unique<RailProbe>(device, model, rail);
    };
    devices.push_back({info, std::move(sensor), nullptr, open_probe});
  };
  if (IoObject(*frameworks, find_accelerator(*frameworks))) {
    add("apple:0", " GPU", Rail::gpu, std::make_unique<GpuSensor>(frameworks, model));
    devices.back().slow_sensor = std::make_unique<GpuClients>(frameworks);
  }
  if (chip.starts_with("Apple")) {
    add("ane", " Neural Engine", Rail::ane, std::make_unique<AneSensor>(model));
  }
  add("cpu", "", Rail::cpu, std::make_unique<CpuSensor>(frameworks, model));
  if (frameworks->tick > Seconds(0))
    devices.back().slow_sensor = std::make_unique<CpuClients>(frameworks);
  return devices;
}

}  // namespace wattlab::telemetry
