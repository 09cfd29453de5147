#include "core/lab/remote/messages.h"

#include <algorithm>
#include <csignal>

#include "core/lab/devices.h"
#include "core/lab/measure/measurement_wire.h"

template <>
struct nlohmann::adl_serializer<wattlab::telemetry::Timestamp> {
  static void to_json(json& out, wattlab::telemetry::Timestamp time) {
    out = time.time_since_epoch();
  }
  static void from_json(const json& in, wattlab::telemetry::Timestamp& time) {
    wattlab::Seconds seconds{};
    wattlab::wire::read(in, seconds);
    time = wattlab::telemetry::Timestamp(seconds);
  }
};

namespace wattlab {

WATTLAB_WIRE_ENUM(FailureKind, cancelled)
WATTLAB_WIRE(ComputeDevice, id, name, uuid, unavailable_reason)
WATTLAB_WIRE(Exit, code, signal)

namespace telemetry {

WATTLAB_WIRE_ENUM(Metric, throttle)
WATTLAB_WIRE_ENUM(Coverage, system)
WATTLAB_WIRE_ENUM(DeviceState, gone)

inline void to_json(wire::Json& out, const Reading& reading) {
  std::map<Metric, double> values;
  for (const MetricInfo& info : metrics()) {
    if (const auto value = reading[info.metric]) values[info.metric] = *value;
  }
  out = values;
}

/// A value that no sensor could give is absent.
inline void from_json(const wire::Json& in, Reading& reading) {
  std::map<Metric, double> values;
  wire::read(in, values);
  for (const auto& [metric, value] : values) {
    const Unit unit = describe(metric).unit;
    const double most = unit == Unit::flags ? 255 : 1e15;
    const bool is_signed = unit == Unit::celsius || unit == Unit::watts;
    if (value <= most && value >= (is_signed ? -most : 0)) reading.set(metric, value);
  }
}

WATTLAB_WIRE(DeviceInfo, id, vendor, name, source, coverage, uuid, pci_address, driver_version,
             rank)
WATTLAB_WIRE(Absence, reason, remedy)
WATTLAB_WIRE(ProcessUse, pid, name, memory_bytes, share)
WATTLAB_WIRE(Sample, state, reading, absences, processes)
WATTLAB_WIRE(DeviceReport, info, time, sample)
WATTLAB_WIRE(Notice, device, absence, is_fault)
WATTLAB_WIRE(Tick, time, follows_gap, devices, notices)
WATTLAB_WIRE(MissingFamily, name, absence)

}  // namespace telemetry

namespace lab {

WATTLAB_WIRE(Peer, identity, host, machine, folder, has_jit)
WATTLAB_WIRE(SampleRequest, interval, patience, sysroot)
WATTLAB_WIRE(Survey, tick, missing)
WATTLAB_WIRE(CommandRequest, command, sysroot)
WATTLAB_WIRE(EnergyUse, energy, error, mean_power, peak_power, method, updates)
WATTLAB_WIRE(DeviceUsage, device, use, no_energy)
WATTLAB_WIRE(Usage, wall_time, devices)
WATTLAB_WIRE(CommandAnswer, exit, not_started, usage)
WATTLAB_WIRE(Refusal, kind, message)

namespace {

template <typename T>
Result<T> decode_answer(std::string_view body) {
  return wire::decode<T>(body, Sender::other_machine);
}

Failed malformed(std::string_view why) { return wire::malformed(why, Sender::other_machine); }

/// Ids and hosts become keys, columns and parts of other ids.
void make_word(std::string& text, std::string_view signs) {
  constexpr std::size_t longest = 64;
  text.resize(std::min(text.size(), longest));
  std::ranges::replace_if(
      text,
      [&](char c) {
        return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') &&
               signs.find(c) == signs.npos;
      },
      '_');
}

void make_line(std::string& text) {
  constexpr std::size_t longest = 200;
  text = plain_text(std::string_view(text).substr(0, longest));
  std::ranges::replace(text, '\n', ' ');
}

Status tidy(telemetry::DeviceInfo& info) {
  if (info.id.empty()) return malformed("a device has no id");
  for (std::string* word : {&info.id, &info.pci_address}) make_word(*word, ":.-");
  for (std::string* line :
       {&info.vendor, &info.name, &info.source, &info.uuid, &info.driver_version})
    make_line(*line);
  info.rank = std::clamp(info.rank, 0, 99);
  return {};
}

}  // namespace

std::string encode(const Peer& peer) { return wire::to_cbor(peer); }
std::string encode(Seconds clock) { return wire::to_cbor(clock); }
std::string encode(const std::vector<ComputeDevice>& devices) { return wire::to_cbor(devices); }
std::string encode(const SampleRequest& request) { return wire::to_cbor(request); }
std::string encode(const Survey& survey) { return wire::to_cbor(survey); }
std::string encode(const CommandRequest& request) { return wire::to_cbor(request); }
std::string encode(const CommandAnswer& answer) { return wire::to_cbor(answer); }
std::string encode(const Refusal& refusal) { return wire::to_cbor(refusal); }

Result<SampleRequest> decode_sample_request(std::string_view body) {
  return wire::decode<SampleRequest>(body, Sender::runner);
}

Result<CommandRequest> decode_command_request(std::string_view body) {
  return wire::decode<CommandRequest>(body, Sender::runner);
}

Result<Peer> decode_peer(std::string_view body) {
  Peer peer = TRY(decode_answer<Peer>(body));
  if (peer.host.empty() || peer.folder.size() < 2 || !peer.folder.starts_with('/')) {
    return malformed("it names no host or no folder");
  }
  make_word(peer.host, ".-");
  make_line(peer.identity);
  return peer;
}

Result<Seconds> decode_clock(std::string_view body) { return decode_answer<Seconds>(body); }

Result<std::vector<ComputeDevice>> decode_devices(std::string_view body) {
  auto devices = TRY(decode_answer<std::vector<ComputeDevice>>(body));
  if (devices.size() > max_remote_devices) return malformed("it has too many devices");
  for (ComputeDevice& device : devices) {
    const bool is_a_kind = device.id == "cuda" && !device.unavailable_reason.empty();
    if (!is_a_kind && parse_device(device.id) != device.id) return malformed("a device is unknown");
    make_line(device.name);
    make_line(device.uuid);
  }
  return devices;
}

Result<Survey> decode_survey(std::string_view body) {
  Survey survey = TRY(decode_answer<Survey>(body));
  telemetry::Tick& tick = survey.tick;
  if (tick.devices.size() > max_remote_devices || survey.missing.size() > max_remote_devices ||
      tick.notices.size() > max_remote_entries) {
    return malformed("it has too many devices or notices");
  }
  for (auto& [info, time, sample] : tick.devices) {
    TRY(tidy(info));
    if (!sample.processes) continue;
    sample.processes->resize(std::min(sample.processes->size(), max_remote_entries));
    for (telemetry::ProcessUse& process : *sample.processes) make_line(process.name);
  }
  for (telemetry::Notice& notice : tick.notices) make_word(notice.device, ":.-");
  return survey;
}

Result<CommandAnswer> decode_command_answer(std::string_view body) {
  CommandAnswer answer = TRY(decode_answer<CommandAnswer>(body));
  auto& [code, signal] = answer.exit;
  if (code < 0 || code > 255 || signal < 0 || signal > 127 ||
      answer.usage.devices.size() > max_remote_devices) {
    return malformed("an exit or a count is out of range");
  }
  // The caller may die of the same signal, so it must be one that ends a process everywhere.
  if (signal > SIGTERM) answer.exit = {128 + signal};
  for (DeviceUsage& usage : answer.usage.devices) TRY(tidy(usage.device));
  return answer;
}

Failure decode_refusal(std::string_view body) {
  const Result<Refusal> refusal = decode_answer<Refusal>(body);
  if (!refusal) return refusal.error();
  const bool is_ours = refusal->kind == FailureKind::bad_input;
  return failed(is_ours ? refusal->kind : FailureKind::unavailable, {}, refusal->message).value();
}

}  // namespace lab
}  // namespace wattlab
