#include "core/telemetry/nvidia/nvidia.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "core/telemetry/linux/drm.h"
#include "core/telemetry/linux/sysfs.h"
#include "core/telemetry/nvidia/gpus.h"

namespace wattlab::telemetry {
namespace {

using nvidia::PciGpus;

class SleepingGpu : public Sensor {
 public:
  void read(Instant /*now*/, Sample& sample) override {
    sample.lack_all(DeviceState::asleep, sysfs::asleep());
  }
};

PciGpus list_pci_gpus(const fs::path& root) {
  PciGpus gpus;
  for (const fs::path& folder : sysfs::list(nvidia::pci_folder(root))) {
    const std::string address = folder.filename();
    if (address.find(':') == address.npos) continue;
    (sysfs::is_asleep(folder) ? gpus.asleep : gpus.awake).push_back(address);
  }
  return gpus;
}

/// A Jetson Thor's GPU is on PCI, and with some drivers NVML gives all but its power.
void add_rail_if_powerless(FoundDevice& gpu, const fs::path& root) {
  std::optional<FoundDevice> jetson = nvidia::find_jetson(root);
  // The rail is not that of a discrete GPU in a Jetson's slot.
  if (!jetson || gpu.info.name.find("Thor") == std::string::npos || gpu.open_probe(gpu.info))
    return;
  gpu.info.source = jetson->info.source;
  gpu.info.coverage = jetson->info.coverage;
  gpu.info.power_window = {};
  gpu.slow_sensor = std::exchange(gpu.sensor, std::move(jetson->sensor));
  gpu.open_probe = std::move(jetson->open_probe);
}

Sensed<std::vector<FoundDevice>> open_awake(const Machine& machine, const PciGpus& gpus) {
  if (gpus.awake.empty() && !gpus.asleep.empty()) return std::vector<FoundDevice>();
  // A Jetson's NVML, if it has one, gives no readings unless the GPU is on PCI.
  if (auto jetson = gpus.awake.empty() ? nvidia::find_jetson(machine.root) : std::nullopt) {
    std::vector<FoundDevice> devices;
    devices.push_back(std::move(*jetson));
    return devices;
  }
  if (Result<Library> library = machine.load("WATTLAB_NVML_LIBRARY", "libnvidia-ml.so.1")) {
    auto devices = nvidia::find_with_nvml(std::move(*library), machine.root, gpus);
    if (devices && devices->size() == 1) add_rail_if_powerless(devices->front(), machine.root);
    return devices;
  }
  if (!sysfs::is_present(machine.root / "dev/nvidiactl")) {
    return absent("there is neither NVML (libnvidia-ml.so.1) nor a driver (/dev/nvidiactl)",
                  "if there is a GPU, install its driver; in a container, pass it in");
  }
  return nvidia::find_directly(abi::open_driver_file, machine.root, gpus);
}

/// The UUIDs of cuda:0, cuda:1, …; nothing if there is no CUDA to ask.
std::optional<std::vector<std::string>> cuda_order(const Machine& machine) {
  using Uuid = std::array<std::uint8_t, 16>;
  const Result<Library> cuda = machine.load("WATTLAB_CUDA_LIBRARY", "libcuda.so.1");
  int (*init)(unsigned) = nullptr;
  int (*get_count)(int*) = nullptr;
  int (*get_device)(int*, int) = nullptr;
  // Unlike its _v2, this names the GPU and not the MIG instance.
  int (*get_uuid)(Uuid*, int) = nullptr;
  if (!cuda || !cuda->bind(init, "cuInit") || !cuda->bind(get_count, "cuDeviceGetCount") ||
      !cuda->bind(get_device, "cuDeviceGet") || !cuda->bind(get_uuid, "cuDeviceGetUuid")) {
    return std::nullopt;
  }
  int count = 0;
  if (init(0) != 0 || get_count(&count) != 0) count = 0;
  std::vector<std::string> uuids(static_cast<std::size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    Uuid uuid{};
    if (get_device(&device, ordinal) != 0 || get_uuid(&uuid, device) != 0) continue;
    const auto hex = [&](std::size_t first, std::size_t bytes) {
      return fmt::format("{:02x}", fmt::join(std::span(uuid).subspan(first, bytes), ""));
    };
    uuids[static_cast<std::size_t>(ordinal)] =
        fmt::format("GPU-{}-{}-{}-{}-{}", hex(0, 4), hex(4, 2), hex(6, 2), hex(8, 2), hex(10, 6));
  }
  return uuids;
}

/// CUDA numbers GPUs fastest first and obeys CUDA_VISIBLE_DEVICES; the driver does neither.
void assign_ids(std::vector<FoundDevice>& devices, const Machine& machine, bool all_awake) {
  const bool is_masked = std::getenv("CUDA_VISIBLE_DEVICES") != nullptr;
  // A GPU without a UUID, as on a Jetson, cannot be matched with CUDA's.
  const bool is_only_choice =
      devices.size() == 1 && (!is_masked || (all_awake && devices[0].info.uuid.empty()));
  // Starting CUDA is slow, and wakes every GPU.
  const auto order = all_awake && !is_only_choice ? cuda_order(machine) : std::nullopt;
  const bool keeps_numbers = is_only_choice || (!order && all_awake && !is_masked);
  for (std::size_t index = 0; index < devices.size(); ++index) {
    DeviceInfo& info = devices[index].info;
    info.id = fmt::format("{}:{}", keeps_numbers ? "cuda" : "nvidia", index);
    if (!order || info.uuid.empty()) continue;
    if (const auto found = std::ranges::find(*order, info.uuid); found != order->end()) {
      info.id = fmt::format("cuda:{}", found - order->begin());
    }
  }
}

}  // namespace

Sensed<std::vector<FoundDevice>> discover_nvidia(const Machine& machine) {
  const PciGpus gpus = list_pci_gpus(machine.root);
  Sensed<std::vector<FoundDevice>> devices = open_awake(machine, gpus);
  if (!devices && gpus.asleep.empty()) return devices;
  if (!devices) devices = std::vector<FoundDevice>();
  for (const std::string& address : gpus.asleep) {
    devices->push_back(
        {.info = {.vendor = "nvidia",
                  .name = pci_name(nvidia::pci_folder(machine.root, address), "NVIDIA"),
                  .source = "sysfs",
                  .pci_address = address},
         .sensor = std::make_unique<SleepingGpu>(),
         .open_probe = [](const DeviceInfo&) { return tl::unexpected(sysfs::asleep()); },
         .provisional = true});
  }
  std::ranges::sort(*devices, {}, [](const FoundDevice& d) { return d.info.pci_address; });
  assign_ids(*devices, machine, gpus.asleep.empty());
  return devices;
}

}  // namespace wattlab::telemetry
