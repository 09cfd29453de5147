#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/telemetry/sensor.h"

namespace wattlab::telemetry {

/// A graphics card under sys/class/drm.
struct DrmCard {
  fs::path folder;
  /// The PCI device's folder, and its driver's under hwmon/, which may not exist.
  fs::path device;
  fs::path hwmon;
  std::string driver;
  /// Such as "1002:740c".
  std::string pci_id;
  /// With the name and the address filled in.
  DeviceInfo info;

  /// False, with the reason in `sample`, if the card is gone or asleep.
  bool may_read(Sample& sample) const;
};

/// Those under any of `drivers`, with the ids VENDOR:0, VENDOR:1, …
std::vector<DrmCard> find_drm_cards(const fs::path& root, const std::string& vendor,
                                    std::initializer_list<std::string_view> drivers);

/// The name of a PCI device from the system's pci.ids, or else `brand` and its id.
std::string pci_name(const fs::path& device, std::string_view brand);

}  // namespace wattlab::telemetry
