#include "core/telemetry/sensor.h"

#include <algorithm>
#include <cstdlib>

#include "core/telemetry/amd/amd.h"
#include "core/telemetry/apple/apple.h"
#include "core/telemetry/battery/battery.h"
#include "core/telemetry/cpu/cpu.h"
#include "core/telemetry/intel/intel.h"
#include "core/telemetry/nvidia/nvidia.h"

namespace wattlab::telemetry {

Result<Machine> Machine::under(const fs::path& root) {
  if (root.empty()) return Machine();
  std::error_code error;
  if (!fs::is_directory(root, error))
    return fail(Location{root.string()}, "there is no such folder");
  if (!fs::is_directory(root / "sys", error) && !fs::is_directory(root / "proc", error)) {
    return fail(Location{root.string()}, "this folder has neither sys/ nor proc/ in it");
  }
  return Machine{root};
}

Result<Library> Machine::load(const char* override_variable, const std::string& name) const {
  const char* chosen = std::getenv(override_variable);
  if (root != "/" && (chosen == nullptr || *chosen == '\0')) {
    return fail(FailureKind::unavailable, "driver libraries are not loaded with --sysroot");
  }
  return Library::open(override_variable, {name});
}

bool Family::may_have(std::string_view device) const {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return device.starts_with(prefix); });
}

std::vector<Family> all_families() {
  return {
      {"NVIDIA", discover_nvidia, {"cuda:", "nvidia:", "GPU-", "MIG-"}},
      {"AMD", discover_amd, {"amd:"}},
      {"Intel", discover_intel, {"intel:"}},
      {"Apple", discover_apple, {"apple:", "ane", "cpu"}},
      {"CPU", discover_cpu, {"cpu"}},
      {"Battery", discover_batteries, {"battery:"}},
  };
}

}  // namespace wattlab::telemetry
