#include "core/lab/study/study.h"

#include <cstdlib>

#include "core/backend/devices.h"
#include "core/base/host.h"
#include "core/experiment/resolve.h"
#include "core/lab/lab.h"

namespace wattlab::lab {
namespace {

fs::path folder_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && fs::path(value).is_absolute() ? value : fs::path();
}

}  // namespace

Result<ComputeDevice> resolve_device(std::string_view device, Language language) {
  const std::string id = device.empty() ? best_device(language) : TRY(parse_device(device));
  if (is_cpu(id)) return ComputeDevice{id, processor_name()};
  return resolve_device(id, language, find_devices());
}

Result<ComputeDevice> resolve_device(std::string_view device, Language language,
                                     std::span<const ComputeDevice> devices) {
  const std::string id =
      device.empty() ? best_device(language, devices) : TRY(parse_device(device));
  for (const ComputeDevice& found : devices) {
    if (found.id != id && !id.starts_with(found.id + ':')) continue;
    if (found.unavailable_reason.empty()) return found;
    return fail(FailureKind::unavailable, "{} is unavailable: {}", id, found.unavailable_reason);
  }
  return fail(FailureKind::unavailable, "there is no {}; `wattlab devices` lists the devices", id);
}

Result<ComputeDevice> resolve_device(Lab& lab, std::string_view device, Language language) {
  if (!is_remote(device)) return resolve_device(device, language);
  const std::vector<ComputeDevice> devices = TRY(TRY(lab.host(host_of(device)))->devices({}));
  ComputeDevice found = TRY(resolve_device(without_host(device), language, devices));
  found.id = with_host(host_of(device), found.id);
  return found;
}

Status check_unchanged(Job& job, std::string_view study) {
  for (JobFile& file : job.files) {
    if (!is_read_later(job, file) || changed_files({&file, 1}).empty()) continue;
    return fail(Location{file.path},
                "this file changed during the {}, which is stopped so that it does not mix two "
                "versions; start it again",
                study);
  }
  return {};
}

Result<fs::path> cache_file(std::string_view folder, std::string_view identity,
                            std::string_view extension) {
  fs::path root = folder_in("XDG_CACHE_HOME");
  if (root.empty() && !folder_in("HOME").empty()) root = folder_in("HOME") / ".cache";
  if (root.empty()) return fail("there is no cache folder: HOME and XDG_CACHE_HOME are not set");
  const fs::path place = root / "wattlab" / folder;
  std::error_code error;
  fs::create_directories(place, error);
  if (error) return fail(Location{place}, "cannot make the folder: {}", error.message());
  return place / fmt::format("{}{}", fingerprint(identity), extension);
}

std::string fingerprint(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

}  // namespace wattlab::lab
