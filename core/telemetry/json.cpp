#include "core/telemetry/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace wattlab::telemetry {
namespace {

using Json = nlohmann::ordered_json;

Json rounded(double value) {
  if (value == std::round(value) && std::abs(value) < 0x1p53) return std::llround(value);
  return std::round(value * 1e3) / 1e3;
}

Json value_of(const MetricInfo& info, std::optional<double> value) {
  if (!value) return nullptr;
  if (info.unit == Unit::flags) return Throttle(static_cast<unsigned>(*value)).names();
  return rounded(*value);
}

}  // namespace

Json to_json(const Absence& absence) {
  return {{"reason", absence.reason},
          {"remedy", absence.remedy.empty() ? Json() : Json(absence.remedy)}};
}

Json to_json(const DeviceReport& report) {
  const Sample& sample = report.sample;
  Json device{{"id", report.info.id}, {"vendor", report.info.vendor}, {"name", report.info.name}};
  for (const MetricInfo& info : metrics()) {
    const std::optional<double> value = sample.reading[info.metric];
    if (value || info.basic || sample.absences.contains(info.metric)) {
      device[std::string(info.key)] = value_of(info, value);
    }
  }
  device["state"] = to_string(sample.state);
  for (const auto& [name, celsius] : sample.temperatures) {
    device["temperatures"].push_back({{"name", name}, {"temp_c", rounded(celsius)}});
  }
  for (const std::optional<Percent>& load : sample.core_loads) {
    device["core_util_pct"].push_back(load ? rounded(load->value) : Json());
  }
  if (!sample.processes) return device;
  Json& processes = device["processes"] = Json::array();
  for (const ProcessUse& process : *sample.processes) {
    processes.push_back({{"pid", process.pid},
                         {"name", process.name},
                         {"mem_bytes", process.memory_bytes ? Json(*process.memory_bytes) : Json()},
                         {"util_pct", process.share ? rounded(process.share->value) : Json()}});
  }
  return device;
}

Json to_json(const Tick& tick) {
  Json devices = Json::array();
  for (const DeviceReport& report : tick.devices) devices.push_back(to_json(report));
  return {{"time", std::round(tick.wall_time.time_since_epoch().count() * 1e3) / 1e3},
          {"devices", std::move(devices)}};
}

}  // namespace wattlab::telemetry
