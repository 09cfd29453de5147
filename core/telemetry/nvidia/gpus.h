#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/abi/driver_file.h"
#include "core/telemetry/sensor.h"

/// The ways to NVIDIA's GPUs. All leave the ids empty, and the GPUs in `asleep` untouched.
namespace wattlab::telemetry::nvidia {

/// PCI addresses, such as "0000:01:00.0".
struct PciGpus {
  std::vector<std::string> awake;
  std::vector<std::string> asleep;
};

inline fs::path pci_folder(const fs::path& root, const std::string& address = {}) {
  return root / "sys/bus/pci/drivers/nvidia" / address;
}

Sensed<std::vector<FoundDevice>> find_with_nvml(Library library, const fs::path& root,
                                                const PciGpus& gpus);

using OpenDriverFile = std::function<Result<std::unique_ptr<abi::DriverFile>>(const fs::path&)>;

/// Through /dev/nvidiactl and a page that the driver keeps up to date.
Sensed<std::vector<FoundDevice>> find_directly(const OpenDriverFile& open, const fs::path& root,
                                               const PciGpus& gpus);

/// The GPU of a Jetson module, through sysfs.
std::optional<FoundDevice> find_jetson(const fs::path& root);

}  // namespace wattlab::telemetry::nvidia
