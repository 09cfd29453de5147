#include "core/backend/devices.h"

#include <algorithm>

#include "core/backend/ane/ane_backend.h"
#include "core/backend/cuda/cuda_backend.h"
#include "core/base/host.h"
#include "core/base/text.h"

namespace wattlab::lab {
namespace {

std::vector<ComputeDevice> find_processor() {
  std::error_code ignored;
  const bool has_jit = fs::exists(program_folder() / "wattlab-jit", ignored);
  return {{.id = cpu_device,
           .name = processor_name(),
           .unavailable_reason = has_jit ? "" : "wattlab-jit is not beside this program"}};
}

const std::vector<DeviceKind>& kinds() {
  using enum Form;
  static const std::vector<DeviceKind> all{
      {.name = cpu_device, .vendor = "cpu", .others = {ptx, mil, mlir}, .find = find_processor},
      {.name = "cuda",
       .vendor = "nvidia",
       .numbered = true,
       .native = {ptx},
       .others = {mil, mlir},
       .find = cuda::find_devices,
       .open = cuda::open_backend},
      {.name = "ane",
       .vendor = "apple",
       .native = {mil},
       .arithmetic = "f16",
       .needs_second_opinion = true,
       .find = ane::find_devices,
       .open = ane::open_backend},
  };
  return all;
}

class NoBackend final : public Backend {
 public:
  std::string id() const override { return std::string(no_device); }
  std::string name() const override { return {}; }
};

}  // namespace

const DeviceKind* device_kind(std::string_view device) {
  device = without_host(device);
  const auto found =
      std::ranges::find(kinds(), device.substr(0, device.find(':')), &DeviceKind::name);
  return found == kinds().end() ? nullptr : &*found;
}

bool is_cpu(std::string_view device) { return without_host(device) == cpu_device; }

bool is_native(std::string_view device, Form form) {
  const DeviceKind* kind = device_kind(device);
  return kind != nullptr && std::ranges::count(kind->native, form) > 0;
}

std::vector<ComputeDevice> find_devices() {
  std::vector<ComputeDevice> devices;
  for (const DeviceKind& kind : kinds())
    std::ranges::move(kind.find(), std::back_inserter(devices));
  return devices;
}

std::string_view host_of(std::string_view device) {
  return is_remote(device) ? device.substr(0, device.find('/')) : std::string_view();
}

std::string_view without_host(std::string_view device) {
  return is_remote(device) ? device.substr(device.find('/') + 1) : device;
}

std::string with_host(std::string_view host, std::string_view device) {
  return host.empty() ? std::string(device) : fmt::format("{}/{}", host, device);
}

std::vector<Language> languages_of(std::string_view device) {
  std::vector<Language> taken = all_languages();
  std::erase_if(taken, [&](Language language) { return !can_run(device, language); });
  return taken;
}

bool can_run(std::string_view device, Language language) {
  const DeviceKind* kind = device_kind(device);
  return is_native(device, form_of(language)) ||
         (kind != nullptr && std::ranges::count(kind->others, form_of(language)) > 0);
}

std::string best_device(Language language) {
  std::vector<ComputeDevice> devices;
  for (const DeviceKind& kind : kinds()) {
    // Finding loads a driver, so only those that could be chosen are asked.
    if (is_native(kind.name, form_of(language))) {
      std::ranges::move(kind.find(), std::back_inserter(devices));
    }
  }
  return best_device(language, devices);
}

std::string best_device(Language language, std::span<const ComputeDevice> devices) {
  const auto found = std::ranges::find_if(devices, [&](const ComputeDevice& device) {
    return device.unavailable_reason.empty() && is_native(device.id, form_of(language));
  });
  return found == devices.end() ? cpu_device : found->id;
}

Result<std::string> parse_device(std::string_view text) {
  std::string id = to_lower(trim(text));
  if (const DeviceKind* kind = is_remote(id) ? nullptr : device_kind(id)) {
    if (id == kind->name) return kind->numbered ? id + ":0" : id;
    const auto number = parse_integer<unsigned>(id.substr(kind->name.size() + 1));
    if (kind->numbered && number) return fmt::format("{}:{}", kind->name, *number);
  }
  std::vector<std::string> names;
  for (const DeviceKind& kind : kinds()) {
    names.push_back(fmt::format("{}{}", kind.name, kind.numbered ? ":N" : ""));
  }
  return fail("'{}' is not a device; there are {} and {}", text,
              fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

Result<std::unique_ptr<Backend>> open_backend(std::string_view device) {
  if (device == no_device) return std::make_unique<NoBackend>();
  const DeviceKind* kind = device_kind(device);
  if (kind != nullptr && kind->open != nullptr) return kind->open(device);
  return fail(FailureKind::unavailable, "this program has no backend for '{}'", device);
}

}  // namespace wattlab::lab
