#include "core/selftest/report.h"

#include <sys/utsname.h>

#include <nlohmann/json.hpp>

#include "core/base/host.h"
#include "core/record/run_json.h"
#include "core/selftest/redaction.h"

namespace wattlab::selftest {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array outcome_names{"passed", "failed", "not_checked", "unfinished"};

Json to_json(const Check& check) {
  Json json{{"group", group_names.at(static_cast<std::size_t>(check.group))},
            {"title", check.title},
            {"outcome", outcome_names.at(static_cast<std::size_t>(check.finding.outcome))}};
  if (!check.finding.detail.empty()) json["detail"] = without_private_paths(check.finding.detail);
  for (const auto& [key, value] : check.finding.figures) json[key] = value;
  return json;
}

Json to_json(const Device& device) {
  Json json{{"id", device.id},
            {"name", device.name},
            {"driver_version", lab::text_or_null(device.driver_version)},
            {"sensor", lab::text_or_null(device.sensor)},
            {"checks", Json::array()}};
  for (const Check& check : device.checks) json["checks"].push_back(to_json(check));
  return json;
}

Json describe_system() {
  utsname system{};
  ::uname(&system);
  return {{"name", std::string(system.sysname)},
          {"release", std::string(system.release)},
          {"architecture", std::string(system.machine)},
          {"cores", core_count()}};
}

std::string_view status_of(const Findings& findings) {
  if (findings.count(Outcome::failed) > 0) return "failed";
  if (findings.count(Outcome::unfinished) > 0) return "unfinished";
  return findings.count(Outcome::passed) > 0 ? "ok" : "not_checked";
}

}  // namespace

Json report_of(const Findings& findings, std::string_view wattlab_version) {
  Json json{{"status", status_of(findings)}, {"wattlab", wattlab_version},
            {"system", describe_system()},   {"time_s", findings.took.count()},
            {"devices", Json::array()},      {"absent", Json::array()}};
  for (const Device& device : findings.devices) json["devices"].push_back(to_json(device));
  for (const auto& [name, reason] : findings.absent) {
    json["absent"].push_back({{"name", name}, {"reason", without_private_paths(reason)}});
  }
  return json;
}

}  // namespace wattlab::selftest
