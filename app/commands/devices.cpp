#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <nlohmann/json.hpp>

#include "app/command_context.h"
#include "app/commands/commands.h"
#include "app/terminal.h"
#include "core/backend/devices.h"
#include "core/base/text.h"
#include "core/record/run_json.h"
#include "core/telemetry/json.h"
#include "core/telemetry/sampler.h"

namespace wattlab::app {
namespace {

using Json = nlohmann::ordered_json;
using lab::text_or_null;
using telemetry::Absence;
using telemetry::Metric;

struct DevicesOptions {
  std::string sysroot;
  ContextFlags context;
  bool json = false;
};

struct Device {
  telemetry::DeviceReport sensed;
  std::vector<std::string> languages;
  /// Why it runs nothing.
  std::string refusal;
};

struct Survey {
  std::vector<Device> devices;
  std::vector<telemetry::MissingFamily> unavailable;
};

Result<Survey> survey_sensors(CommandContext& context, const std::string& sysroot) {
  std::promise<telemetry::Tick> last;
  std::future<telemetry::Tick> kept = last.get_future();
  int ticks = 0;
  bool is_kept = false;
  // By the second tick the slow readings are in; a few more tell a hung driver from a slow one.
  const auto keep = [&](const telemetry::Tick& tick) {
    const bool is_late = std::ranges::any_of(tick.devices, [](const auto& device) {
      return device.sample.state == telemetry::DeviceState::late;
    });
    // Apple's counters can take two seconds to give a first power.
    const bool awaits_power = std::ranges::any_of(tick.devices, [](const auto& device) {
      return !device.sample.reading[Metric::power] &&
             !device.sample.absences.contains(Metric::power);
    });
    const bool is_settled = ++ticks >= (awaits_power ? 50 : (is_late ? 10 : 2));
    if (is_settled && !std::exchange(is_kept, true)) last.set_value(tick);
  };
  const auto sampling = TRY(
      context.via().sample({.timeout = Seconds(10), .history = nullptr, .on_tick = keep}, sysroot));
  while (kept.wait_for(Seconds(0.05)) != std::future_status::ready) {
    if (context.stop().stop_requested()) return fail(FailureKind::unavailable, "interrupted");
  }
  telemetry::Tick tick = kept.get();
  context.recording().add(tick);
  Survey survey{.unavailable = sampling->missing_families()};
  for (telemetry::DeviceReport& report : tick.devices) {
    survey.devices.push_back({std::move(report), {}, "Wattlab has no backend for this device"});
  }
  return survey;
}

/// Asking CUDA would wake a sleeping GPU or wait on a hung one, so then the ids have to do.
Result<std::vector<ComputeDevice>> find_compute_devices(Via& via, const Survey& survey) {
  const bool may_ask = std::ranges::none_of(survey.devices, [](const Device& device) {
    return device.sensed.info.vendor == "nvidia" &&
           device.sensed.sample.state != telemetry::DeviceState::active;
  });
  if (may_ask) return via.devices();
  std::vector<ComputeDevice> known;
  for (const Device& device : survey.devices) {
    if (!lab::languages_of(device.sensed.info.id).empty()) known.push_back({device.sensed.info.id});
  }
  return known;
}

void add_compute_device(Survey& survey, const ComputeDevice& compute) {
  bool is_listed = false;
  const auto describe = [&](Device& device) {
    is_listed = true;
    device.refusal = compute.unavailable_reason;
    if (!device.refusal.empty()) return;
    for (const auto language : lab::languages_of(compute.id)) {
      device.languages.emplace_back(to_string(language));
    }
  };
  for (Device& device : survey.devices) {
    const std::string& id = device.sensed.info.id;
    if (id == compute.id || id.starts_with(compute.id + ':')) describe(device);
  }
  if (is_listed) return;
  if (!compute.unavailable_reason.empty()) {
    survey.unavailable.push_back({compute.id, {compute.unavailable_reason}});
    return;
  }
  const std::string vendor(lab::device_kind(compute.id)->vendor);
  Device& device = survey.devices.emplace_back();
  device.sensed.info = {
      .id = compute.id, .vendor = vendor, .name = compute.name, .uuid = compute.uuid};
  device.sensed.sample.lack_all(telemetry::DeviceState::active, {"no sensor was found for it"});
  describe(device);
}

Json to_json(const Device& device) {
  const auto& [info, time, sample] = device.sensed;
  Json json = telemetry::to_json(device.sensed);
  json["uuid"] = text_or_null(info.uuid);
  json["pci_address"] = text_or_null(info.pci_address);
  json["driver_version"] = text_or_null(info.driver_version);
  json["runs"] = device.languages;
  json["cannot_run"] = text_or_null(device.refusal);
  json["sensor"] = text_or_null(info.source);
  json["power_covers"] = sample.reading[Metric::power] ? Json(to_string(info.coverage)) : Json();
  json["senses"] = Json::array();
  for (const telemetry::MetricInfo& metric : telemetry::metrics()) {
    if (sample.reading[metric.metric]) json["senses"].push_back(metric.key);
  }
  json["missing"] = Json::object();
  for (const auto& [metric, absence] : sample.absences) {
    json["missing"][std::string(describe(metric).key)] = telemetry::to_json(absence);
  }
  return json;
}

void print_as_json(const Survey& survey, const std::string& host) {
  Json json{{"devices", Json::array()}, {"unavailable", Json::array()}};
  for (const Device& device : survey.devices) json["devices"].push_back(to_json(device));
  for (const auto& [name, absence] : survey.unavailable) {
    Json entry{{"name", name}};
    entry.update(telemetry::to_json(absence));
    json["unavailable"].push_back(std::move(entry));
  }
  print_json(std::move(json), host);
}

std::string name_of(Metric metric) {
  std::string label(describe(metric).label);
  // "DRAM power" and "PCIe" keep their capitals.
  return label[1] >= 'a' ? to_lower(label) : label;
}

void print_absence(std::string_view label, const std::string& prefix, const Absence& absence) {
  print_field(label, prefix + absence.reason);
  if (absence.remedy.empty()) return;
  for (std::string indent = "→ "; const std::string_view line : split(absence.remedy, '\n')) {
    print_field("", std::exchange(indent, "    ") + std::string(line));
  }
}

void print_device(const Device& device) {
  const auto& [info, time, sample] = device.sensed;
  fmt::print("{}  {}{}\n", info.id, info.name,
             info.driver_version.empty() ? "" : ", driver " + info.driver_version);
  print_field("runs", device.languages.empty() ? "nothing: " + device.refusal
                                               : fmt::to_string(fmt::join(device.languages, ", ")));
  std::vector<std::string> sensed;
  for (const telemetry::MetricInfo& metric : telemetry::metrics()) {
    if (sample.reading[metric.metric]) sensed.push_back(name_of(metric.metric));
  }
  if (!sample.core_loads.empty()) sensed.emplace_back("each core's load");
  if (sample.processes) sensed.emplace_back("processes");
  if (!sensed.empty())
    print_field("senses", fmt::format("{} (from {})", fmt::join(sensed, ", "), info.source));
  if (sample.reading[Metric::power]) print_field("power covers", to_string(info.coverage));

  for (auto rest = sample.absences; !rest.empty();) {
    const Absence absence = rest.begin()->second;
    std::vector<std::string> names;
    std::erase_if(rest, [&](const auto& entry) {
      if (entry.second == absence) names.push_back(name_of(entry.first));
      return entry.second == absence;
    });
    const bool is_all = sample.state != telemetry::DeviceState::active;
    print_absence(is_all ? to_string(sample.state) : "lacks",
                  is_all ? "" : fmt::format("{}: ", fmt::join(names, ", ")), absence);
  }
  fmt::print("\n");
}

Status list_devices(CommandContext& context, const DevicesOptions& options) {
  Survey survey = TRY(survey_sensors(context, options.sysroot));
  const std::vector<ComputeDevice> computing = TRY(find_compute_devices(context.via(), survey));
  for (const ComputeDevice& compute : computing) add_compute_device(survey, compute);
  const std::string host = context.via().host();
  if (options.json) {
    print_as_json(survey, host);
    return {};
  }
  if (!host.empty()) fmt::print("On {}\n\n", host);
  std::ranges::for_each(survey.devices, print_device);
  if (!survey.unavailable.empty()) fmt::print("Not available\n");
  for (const auto& [name, absence] : survey.unavailable) print_absence(name, "", absence);
  return {};
}

}  // namespace

Action declare_devices(Flags& flags) {
  const auto options = std::make_shared<DevicesOptions>();
  flags.option("--sysroot", "DIR", options->sysroot, "Read sys/ and proc/ under DIR");
  flags.flag("--json", options->json, "Print one JSON object");
  options->context.declare(flags);
  return [options] {
    return CommandContext::visit(options->context,
                                 {.records_readings = false, .sysroot = options->sysroot},
                                 [&](CommandContext& context) {
                                   const Status status = list_devices(context, *options);
                                   return status ? ExitCode::done : report(status.error());
                                 });
  };
}

}  // namespace wattlab::app
