#include "core/telemetry/linux/drm.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/telemetry/linux/sysfs.h"

namespace wattlab::telemetry {
namespace {

/// In pci.ids a vendor's line is followed by its devices' lines, which begin with a tab.
std::string look_up(std::string_view database, std::string_view vendor, std::string_view device) {
  const std::size_t start = database.find(fmt::format("\n{}  ", vendor));
  if (start == database.npos) return {};
  const std::string wanted = fmt::format("\t{}  ", device);
  for (std::size_t at = database.find('\n', start + 1); at != database.npos;) {
    const std::size_t end = database.find('\n', at + 1);
    const std::string_view line = database.substr(at + 1, end - at - 1);
    if (line.starts_with(wanted)) return sysfs::printable(line.substr(wanted.size()));
    if (!line.empty() && line[0] != '\t' && line[0] != '#') break;
    at = end;
  }
  return {};
}

fs::path real_path(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error ? path : real;
}

fs::path find_hwmon(const fs::path& device, std::string_view driver) {
  const std::vector<fs::path> folders = sysfs::list(device / "hwmon", "hwmon");
  for (const fs::path& folder : folders) {
    if (sysfs::read_word(folder / "name") == driver) return folder;
  }
  return folders.empty() ? device / "hwmon" : folders.front();
}

}  // namespace

std::string pci_name(const fs::path& device, std::string_view brand) {
  const std::string event = sysfs::read_text(device / "uevent").value_or("");
  const std::string id = to_lower(sysfs::printable(sysfs::field(event, "PCI_ID").value_or("")));
  const std::vector<std::string_view> parts = split(id, ':');
  if (parts.size() != 2) return fmt::format("{} GPU", brand);
  const Result<MappedFile> database =
      map_file(sysfs::first_present({"/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids"}));
  std::string name = database ? look_up(as_chars(database->bytes), parts[0], parts[1]) : "";
  // "Navi 21 [Radeon RX 6900 XT]" is the chip, then the product.
  if (const std::size_t open = name.find('['); open != name.npos && name.ends_with(']')) {
    name = name.substr(open + 1, name.size() - open - 2);
  }
  return fmt::format("{} {}", brand, name.empty() ? "GPU " + id : name);
}

bool DrmCard::may_read(Sample& sample) const {
  if (!sysfs::is_present(folder) || !sysfs::is_present(device)) {
    sample.lack_all(DeviceState::gone, sysfs::gone());
  } else if (sysfs::is_asleep(device)) {
    sample.lack_all(DeviceState::asleep, sysfs::asleep());
  }
  return sample.state == DeviceState::active;
}

std::vector<DrmCard> find_drm_cards(const fs::path& root, const std::string& vendor,
                                    std::initializer_list<std::string_view> drivers) {
  std::vector<DrmCard> cards;
  for (const fs::path& entry : sysfs::list(root / "sys/class/drm", "card")) {
    // card0-DP-1 is a connector.
    if (!parse_integer<unsigned>(entry.filename().string().substr(4))) continue;
    DrmCard card{.folder = real_path(entry), .device = real_path(entry / "device")};
    const std::string event = sysfs::read_text(card.device / "uevent").value_or("");
    card.driver = sysfs::field(event, "DRIVER").value_or("");
    if (std::ranges::find(drivers, card.driver) == drivers.end()) continue;
    card.pci_id = to_lower(sysfs::field(event, "PCI_ID").value_or(""));
    card.hwmon = find_hwmon(card.device, card.driver);
    card.info = {
        .id = fmt::format("{}:{}", vendor, cards.size()),
        .vendor = vendor,
        .name = pci_name(card.device, vendor == "amd" ? "AMD" : "Intel"),
        .source = card.driver,
        .pci_address = sysfs::printable(sysfs::field(event, "PCI_SLOT_NAME").value_or(""))};
    // The address is the device's key, and trees put together by hand repeat it.
    if (std::ranges::count(cards, card.info.key(), [](const DrmCard& c) { return c.info.key(); })) {
      card.info.pci_address.clear();
    }
    cards.push_back(std::move(card));
  }
  return cards;
}

}  // namespace wattlab::telemetry
