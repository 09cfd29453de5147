#include <algorithm>
#include <thread>

#include "core/telemetry/linux/sysfs.h"
#include "core/telemetry/nvidia/driver_records.h"
#include "core/telemetry/nvidia/gpus.h"
#include "core/telemetry/nvidia/shared_page.h"

namespace wattlab::telemetry::nvidia {
namespace {

/// A request can succeed and still carry a refusal.
template <typename Record>
Result<Record> accepted(Result<Record> reply) {
  if (!reply || (*reply)[Record::status] == DriverStatus::ok) return reply;
  return fail(FailureKind::unavailable, "the driver refused the {}", reply->text());
}

/// A client of the driver. Closing its file frees all that it has allocated.
class Client {
 public:
  static Result<std::shared_ptr<Client>> open(std::unique_ptr<abi::DriverFile> file) {
    auto client = std::make_shared<Client>();
    client->file_ = std::move(file);
    client->handle_ = TRY(client->allocate(Handle(), ObjectClass::client, nullptr));
    return client;
  }

  abi::DriverFile& file() const { return *file_; }
  Handle handle() const { return handle_; }

  Result<Handle> allocate(Handle parent, ObjectClass kind, void* parameters) const {
    const Allocation reply = TRY(accepted(requests::allocate(
        *file_, Allocation::client = handle_, Allocation::parent = parent, Allocation::kind = kind,
        Allocation::parameters = abi::Address(parameters))));
    return reply[Allocation::object];
  }

  template <typename Parameters>
  Result<Parameters> control(Handle object, Parameters parameters) const {
    TRY(accepted(requests::control(*file_, Control::client = handle_, Control::object = object,
                                   Control::command = Parameters::command,
                                   Control::parameters = abi::Address(&parameters),
                                   Control::size = sizeof parameters)));
    return parameters;
  }

 private:
  std::unique_ptr<abi::DriverFile> file_;
  Handle handle_{};
};

/// A GPU's page, and all that has to stay open for it.
struct OpenGpu {
  std::shared_ptr<Client> client;
  std::unique_ptr<abi::DriverFile> node;
  std::unique_ptr<abi::DriverFile> mapped_file;
  MappedFile page;
  DeviceInfo info;
  fs::path pci;
  fs::path mig_folder;
};

class DirectSensor : public Sensor {
 public:
  explicit DirectSensor(std::shared_ptr<const OpenGpu> gpu)
      : gpu_(std::move(gpu)),
        page_(gpu_->page.bytes, gpu_->info.driver_version),
        was_listed_(sysfs::is_present(gpu_->pci)) {}

  void read(Instant now, Sample& sample) override {
    if (was_listed_ && !sysfs::is_present(gpu_->pci)) {
      return sample.lack_all(DeviceState::gone, sysfs::gone());
    }
    if (sysfs::is_asleep(gpu_->pci)) return sample.lack_all(DeviceState::asleep, sysfs::asleep());
    page_.read(now, sample);
  }

 private:
  std::shared_ptr<const OpenGpu> gpu_;
  SharedPage page_;
  bool was_listed_;
};

/// The driver lists each instance as a folder: gi0, gi1 and so on.
bool has_mig_instances(const OpenGpu& gpu) { return !sysfs::list(gpu.mig_folder, "gi").empty(); }

class DirectProbe : public EnergyProbe {
 public:
  DirectProbe(const std::shared_ptr<const OpenGpu>& gpu, const DeviceInfo& device)
      : info_{.device = device, .has_power = true, .is_partitioned = has_mig_instances(*gpu)},
        sensor_(gpu) {}

  const ProbeInfo& info() const override { return info_; }
  std::optional<Watts> power() override {
    const std::optional<double> watts = sample().reading[Metric::power];
    return watts ? std::optional(Watts(*watts)) : std::nullopt;
  }

  Sample sample() {
    Sample sample;
    sensor_.read(Clock::now(), sample);
    return sample;
  }

 private:
  ProbeInfo info_;
  DirectSensor sensor_;
};

Sensed<std::unique_ptr<EnergyProbe>> open_probe(const std::shared_ptr<const OpenGpu>& gpu,
                                                const DeviceInfo& device) {
  auto probe = std::make_unique<DirectProbe>(gpu, device);
  // The page is empty until the driver's first round of polling.
  for (const Instant start = Clock::now();; std::this_thread::sleep_for(Seconds(0.02))) {
    Sample sample = probe->sample();
    if (sample.reading[Metric::power]) return probe;
    if (elapsed_since(start) > Seconds(1)) return tl::unexpected(sample.absences[Metric::power]);
  }
}

std::string address_of(const GpuEntry& entry) {
  const PciAddress address = entry[GpuEntry::address];
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", address[PciAddress::domain],
                     address[PciAddress::bus], address[PciAddress::slot],
                     address[PciAddress::function]);
}

struct Driver {
  const OpenDriverFile& open;
  fs::path root;
  std::shared_ptr<Client> client;
  std::string version;

  Result<Handle> open_subdevice(std::uint32_t gpu_id) const {
    const Handle self = client->handle();
    const IdInfo ids = TRY(client->control(self, IdInfo::with(IdInfo::gpu_id = gpu_id)));
    auto parameters = DeviceParameters::with(DeviceParameters::instance = ids[IdInfo::instance],
                                             DeviceParameters::client = self);
    const Handle device = TRY(client->allocate(self, ObjectClass::device, &parameters));
    std::uint32_t first_subdevice = 0;
    return client->allocate(device, ObjectClass::subdevice, &first_subdevice);
  }

  Status map_page(Handle subdevice, OpenGpu& gpu) const {
    auto polling = Polling::with(Polling::clocks = true, Polling::performance = true,
                                 Polling::power = true, Polling::thermal = true);
    const Handle data = TRY(client->allocate(subdevice, ObjectClass::shared_data, &polling));
    gpu.mapped_file = TRY(open(root / "dev/nvidiactl"));
    TRY(accepted(requests::map(client->file(), Mapping::client = client->handle(),
                               Mapping::device = subdevice, Mapping::memory = data,
                               Mapping::length = *page_size(version),
                               Mapping::access = Mapping::read_only,
                               Mapping::descriptor = gpu.mapped_file->descriptor())));
    gpu.page = TRY(gpu.mapped_file->map(*page_size(version)));
    return {};
  }

  Result<FoundDevice> open_gpu(const GpuEntry& entry) const {
    const auto gpu = std::make_shared<OpenGpu>();
    gpu->client = client;
    gpu->node = TRY(open(root / fmt::format("dev/nvidia{}", entry[GpuEntry::node])));
    TRY(requests::register_control(*gpu->node, client->file().descriptor()));
    const std::uint32_t gpu_id = entry[GpuEntry::gpu_id];
    const Handle subdevice = TRY(open_subdevice(gpu_id));
    const NameInfo name = TRY(client->control(subdevice, NameInfo()));
    const UuidInfo uuid =
        client->control(client->handle(), UuidInfo::with(UuidInfo::gpu_id = gpu_id))
            .value_or(UuidInfo());
    TRY(map_page(subdevice, *gpu));
    gpu->info = {.vendor = "nvidia",
                 .name = sysfs::printable(name[NameInfo::model].view()),
                 .source = "the driver's shared page",
                 .uuid = sysfs::printable(uuid[UuidInfo::uuid].view()),
                 .pci_address = address_of(entry),
                 .driver_version = version};
    gpu->mig_folder =
        root / fmt::format("proc/driver/nvidia/capabilities/gpu{}/mig", entry[GpuEntry::node]);
    gpu->pci = pci_folder(root, gpu->info.pci_address);
    return FoundDevice{gpu->info, std::make_unique<DirectSensor>(gpu), nullptr,
                       [gpu](const DeviceInfo& device) { return open_probe(gpu, device); }};
  }
};

Result<std::vector<FoundDevice>> open_gpus(const OpenDriverFile& open, const fs::path& root,
                                           const PciGpus& gpus) {
  std::unique_ptr<abi::DriverFile> file = TRY(open(root / "dev/nvidiactl"));
  const Version version = TRY(requests::version(*file, Version::command = Version::query));
  Driver driver{open, root, nullptr, sysfs::printable(version[Version::number].view())};
  if (!page_size(driver.version)) {
    return fail(FailureKind::unavailable, "driver {} is older than 570", driver.version);
  }
  driver.client = TRY(Client::open(std::move(file)));

  std::vector<FoundDevice> devices;
  Failed refusal = fail(FailureKind::unavailable, "the driver lists no GPU");
  const GpuList entries = TRY(requests::list_gpus(driver.client->file()));
  for (const GpuEntry& entry : entries) {
    if (entry[GpuEntry::valid] == 0 || std::ranges::count(gpus.asleep, address_of(entry)) > 0) {
      continue;
    }
    if (Result<FoundDevice> device = driver.open_gpu(entry)) {
      devices.push_back(std::move(*device));
    } else {
      refusal = Failed(device.error());
    }
  }
  if (devices.empty()) return refusal;
  return devices;
}

}  // namespace

Sensed<std::vector<FoundDevice>> find_directly(const OpenDriverFile& open, const fs::path& root,
                                               const PciGpus& gpus) {
  Result<std::vector<FoundDevice>> devices = open_gpus(open, root, gpus);
  if (devices) return std::move(*devices);
  return absent("NVML is missing, and " + devices.error().message(),
                "install NVML (libnvidia-ml.so.1), which comes with the driver");
}

}  // namespace wattlab::telemetry::nvidia
