#include "core/telemetry/energy_probe.h"

#include "core/telemetry/sensor.h"

namespace wattlab::telemetry {
namespace {

Sensed<std::unique_ptr<EnergyProbe>> open_probe(const FoundDevice& device) {
  if (!device.open_probe) return absent("it has no power sensor");
  return device.open_probe(device.info);
}

Failed unavailable(const Absence& absence) {
  Failed failure = fail(FailureKind::unavailable, "{}", absence.reason);
  if (!absence.remedy.empty()) {
    failure.value().diagnostics.push_back({{}, Severity::note, absence.remedy});
  }
  return failure;
}

}  // namespace

Result<std::unique_ptr<EnergyProbe>> open_energy_probe(std::string_view device,
                                                       const fs::path& sysroot) {
  std::optional<Absence> why_none;
  for (const Family& family : all_families()) {
    if (!family.may_have(device)) continue;
    const Sensed<std::vector<FoundDevice>> found = family.discover({sysroot});
    if (!found) {
      why_none = found.error();
      continue;
    }
    for (const FoundDevice& candidate : *found) {
      if (candidate.info.id != device && candidate.info.uuid != device) continue;
      Sensed<std::unique_ptr<EnergyProbe>> probe = open_probe(candidate);
      if (!probe) return unavailable(probe.error());
      return std::move(*probe);
    }
  }
  return unavailable(why_none.value_or(
      Absence{fmt::format("no sensor belongs to {}", device), "`wattlab devices` lists them"}));
}

EnergyProbes open_energy_probes(const fs::path& sysroot) {
  EnergyProbes all;
  for (const Family& family : all_families()) {
    const Sensed<std::vector<FoundDevice>> found = family.discover({sysroot});
    if (!found) continue;
    for (const FoundDevice& device : *found) {
      if (Sensed<std::unique_ptr<EnergyProbe>> probe = open_probe(device)) {
        all.probes.push_back(std::move(*probe));
      } else {
        all.unmeasured.push_back({device.info, probe.error()});
      }
    }
  }
  return all;
}

}  // namespace wattlab::telemetry
