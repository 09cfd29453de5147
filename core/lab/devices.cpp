#include "core/lab/devices.h"

#include <algorithm>

#include "core/backend/ane/ane_backend.h"
#include "core/backend/cuda/cuda_backend.h"
#include "core/base/host.h"
#include "core/base/text.h"

namespace wattlab::lab {
namespace {

using enum Language;

struct Accelerator {
  std::string_view kind;
  /// Whether its ids have a number, as in "cuda:0".
  bool numbered;
  std::vector<ComputeDevice> (*find)();
  Result<std::unique_ptr<Backend>> (*open)(std::string_view id);
  /// It is the default device for these.
  std::vector<Language> native;
  std::vector<Language> others;
};

const std::vector<Accelerator>& accelerators() {
  static const std::vector<Accelerator> all{
      {"cuda", true, cuda::find_devices, cuda::open_backend, {ptx, lua, cuda_cpp}, {mlir}},
      {"ane", false, ane::find_devices, ane::open_backend, {mil}, {}},
  };
  return all;
}

const Accelerator* accelerator_of(std::string_view device) {
  const auto found =
      std::ranges::find(accelerators(), device.substr(0, device.find(':')), &Accelerator::kind);
  return found == accelerators().end() ? nullptr : &*found;
}

class NoBackend final : public Backend {
 public:
  std::string id() const override { return std::string(no_device); }
  std::string name() const override { return {}; }
};

}  // namespace

std::vector<ComputeDevice> find_devices() {
  std::vector<ComputeDevice> devices{{.id = "cpu", .name = processor_name()}};
  if (std::error_code error; !fs::exists(program_folder() / "wattlab-jit", error)) {
    devices.front().unavailable_reason = "wattlab-jit is not beside this program";
  }
  for (const Accelerator& accelerator : accelerators()) {
    std::ranges::move(accelerator.find(), std::back_inserter(devices));
  }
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
  device = without_host(device);
  if (device == "cpu") return {ptx, lua, cuda_cpp, mil, mlir};
  const Accelerator* accelerator = accelerator_of(device);
  if (accelerator == nullptr) return {};
  std::vector<Language> languages = accelerator->native;
  std::ranges::copy(accelerator->others, std::back_inserter(languages));
  return languages;
}

bool can_run(std::string_view device, Language language) {
  return std::ranges::count(languages_of(device), language) > 0;
}

std::string best_device(Language language) {
  for (const Accelerator& accelerator : accelerators()) {
    if (std::ranges::count(accelerator.native, language) == 0) continue;
    for (const ComputeDevice& device : accelerator.find()) {
      if (device.unavailable_reason.empty()) return device.id;
    }
  }
  return "cpu";
}

std::string best_device(Language language, std::span<const ComputeDevice> devices) {
  const auto found = std::ranges::find_if(devices, [&](const ComputeDevice& device) {
    const Accelerator* accelerator = accelerator_of(device.id);
    return accelerator != nullptr && device.unavailable_reason.empty() &&
           std::ranges::count(accelerator->native, language) > 0;
  });
  return found == devices.end() ? "cpu" : found->id;
}

Result<std::string> parse_device(std::string_view text) {
  std::string id = to_lower(trim(text));
  if (id == "cpu") return id;
  if (const Accelerator* accelerator = accelerator_of(id)) {
    if (id == accelerator->kind) return accelerator->numbered ? id + ":0" : id;
    const auto number = parse_integer<unsigned>(id.substr(accelerator->kind.size() + 1));
    if (accelerator->numbered && number) return fmt::format("{}:{}", accelerator->kind, *number);
  }
  return fail("'{}' is not a device; there are cpu, cuda:N and ane", text);
}

Result<std::unique_ptr<Backend>> open_backend(std::string_view device) {
  if (device == no_device) return std::make_unique<NoBackend>();
  if (const Accelerator* accelerator = accelerator_of(device)) return accelerator->open(device);
  return fail(FailureKind::unavailable, "this program has no backend for '{}'", device);
}

}  // namespace wattlab::lab
