#include "core/base/host.h"

#ifdef __APPLE__
#include <sys/sysctl.h>
#else
#include <sched.h>
#endif

#include <algorithm>
#include <array>
#include <fstream>
#include <thread>

#include "core/base/text.h"

namespace wattlab {

namespace {

/// arm64 gives only the numbers of a core's maker and design.
struct ArmCore {
  std::string_view implementer;
  /// Empty for all of the maker's.
  std::string_view part;
  std::string_view name;
};

constexpr auto arm_cores = std::to_array<ArmCore>({
    {"0x41", "0xd03", "Arm Cortex-A53"},
    {"0x41", "0xd05", "Arm Cortex-A55"},
    {"0x41", "0xd07", "Arm Cortex-A57"},
    {"0x41", "0xd08", "Arm Cortex-A72"},
    {"0x41", "0xd0b", "Arm Cortex-A76"},
    {"0x41", "0xd0c", "Arm Neoverse N1"},
    {"0x41", "0xd40", "Arm Neoverse V1"},
    {"0x41", "0xd41", "Arm Cortex-A78"},
    {"0x41", "0xd42", "Arm Cortex-A78AE"},
    {"0x41", "0xd49", "Arm Neoverse N2"},
    {"0x41", "0xd4f", "Arm Neoverse V2"},
    {"0x41", "0xd83", "Arm Neoverse V3AE"},
    {"0x41", "0xd84", "Arm Neoverse V3"},
    {"0x41", "0xd85", "Arm Cortex-X925"},
    {"0x41", "0xd87", "Arm Cortex-A725"},
    {"0x46", "0x001", "Fujitsu A64FX"},
    {"0x4e", "0x004", "NVIDIA Carmel"},
    {"0x61", "", "Apple silicon"},
    {"0xc0", "", "AmpereOne"},
});

}  // namespace

std::string processor_name_in(std::string_view cpuinfo) {
  const std::vector<std::string_view> lines = split(cpuinfo, '\n');
  const auto field = [&](std::string_view key) {
    const auto line = std::ranges::find_if(lines, [&](auto one) { return one.starts_with(key); });
    return std::string(line == lines.end() ? "" : trim(line->substr(line->find(':') + 1)));
  };
  const std::string implementer = field("CPU implementer");
  const std::string part = field("CPU part");
  for (const ArmCore& core : arm_cores) {
    if (core.implementer == implementer && (core.part.empty() || core.part == part)) {
      return std::string(core.name);
    }
  }
  if (std::string model = field("model name"); !model.empty()) return model;
  return part.empty() ? "CPU" : "Arm CPU (implementer " + implementer + ", part " + part + ")";
}

std::string processor_name() {
#ifdef __APPLE__
  char name[256] = {};
  std::size_t size = sizeof name - 1;
  if (::sysctlbyname("machdep.cpu.brand_string", name, &size, nullptr, 0) == 0) return name;
#endif
  std::string first_core(4096, '\n');
  std::ifstream("/proc/cpuinfo").read(first_core.data(), std::ssize(first_core));
  return processor_name_in(first_core);
}

int core_count() {
#ifndef __APPLE__
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace wattlab
