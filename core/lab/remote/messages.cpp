#include "core/lab/remote/messages.h"

#include <algorithm>
#include <csignal>

#include "core/backend/devices.h"
#include "core/lab/study/study_fields.h"
#include "core/runner/cbor.h"

namespace wattlab::lab {

// These functions are found through `Fields`, so they must be in its namespace itself.
// NOLINTBEGIN(misc-use-anonymous-namespace)

static FailureKind choices(Fields&, FailureKind) { return FailureKind::cancelled; }
static auto choices(Fields&, telemetry::DeviceState) { return telemetry::DeviceState::gone; }

/// A value that no sensor could give is absent.
static void visit(Fields& field, telemetry::Reading& reading) {
  using telemetry::Unit;
  for (const telemetry::MetricInfo& info : telemetry::metrics()) {
    std::optional<double> value = reading[info.metric];
    field(std::string(info.key), value);
    const double most = info.unit == Unit::flags ? 255 : 1e15;
    const bool is_signed = info.unit == Unit::celsius || info.unit == Unit::watts;
    if (field.is_reading() && value && *value <= most && *value >= (is_signed ? -most : 0)) {
      reading.set(info.metric, value);
    }
  }
}

static void visit(Fields& field, telemetry::ProcessUse& v) {
  field.all(v, Sent{"pid", v.pid}, Sent{"name", v.name}, Sent{"memory_bytes", v.memory_bytes},
            Sent{"share", v.share});
}

static void visit(Fields& field, telemetry::Temperature& v) {
  field.all(v, Sent{"name", v.name}, Sent{"celsius", v.celsius});
}

static void visit(Fields& field, telemetry::Sample& v) {
  // A list cannot hold an absent value, so a CPU that is offline travels as -1.
  std::vector<double> loads;
  loads.reserve(v.core_loads.size());
  for (const std::optional<Percent>& load : v.core_loads) loads.push_back(load ? load->value : -1);
  field.all(v, Sent{"state", v.state}, Sent{"reading", v.reading}, Sent{"absences", v.absences},
            Sent{"processes", v.processes}, Sent{"temperatures", v.temperatures},
            Sent{"core_loads", loads});
  if (!field.is_reading()) return;
  for (const double load : loads) {
    v.core_loads.push_back(load >= 0 && load <= 100 ? std::optional(Percent(load)) : std::nullopt);
  }
}

static void visit(Fields& field, telemetry::DeviceReport& v) {
  field.all(v, Sent{"info", v.info}, Sent{"time", v.time}, Sent{"sample", v.sample});
}

static void visit(Fields& field, telemetry::Notice& v) {
  field.all(v, Sent{"device", v.device}, Sent{"absence", v.absence}, Sent{"is_fault", v.is_fault});
}

static void visit(Fields& field, telemetry::Tick& v) {
  field.all(v, Sent{"time", v.time}, Local{v.wall_time}, Sent{"follows_gap", v.follows_gap},
            Sent{"devices", v.devices}, Sent{"notices", v.notices});
}

static void visit(Fields& field, telemetry::MissingFamily& v) {
  field.all(v, Sent{"name", v.name}, Sent{"absence", v.absence});
}

static void visit(Fields& field, Peer& v) {
  field.all(v, Sent{"identity", v.identity}, Sent{"host", v.host}, Sent{"machine", v.machine},
            Sent{"folder", v.folder}, Sent{"has_jit", v.has_jit});
}

static void visit(Fields& field, SampleRequest& v) {
  field.all(v, Sent{"interval", v.interval}, Sent{"timeout", v.timeout},
            Sent{"sysroot", v.sysroot});
}

static void visit(Fields& field, Survey& v) {
  field.all(v, Sent{"tick", v.tick}, Sent{"missing", v.missing});
}

static void visit(Fields& field, CommandRequest& v) {
  field.all(v, Sent{"command", v.command}, Sent{"sysroot", v.sysroot});
}

static void visit(Fields& field, CommandAnswer& v) {
  field.all(v, Merged{v.exit}, Sent{"not_started", v.not_started}, Merged{v.usage});
}

static void visit(Fields& field, Refusal& v) {
  field.all(v, Sent{"kind", v.kind}, Sent{"message", v.message});
}

// NOLINTEND(misc-use-anonymous-namespace)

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

std::string encode(const Peer& peer) { return wire::encode(peer); }
std::string encode(Seconds clock) { return wire::encode(clock); }
std::string encode(const std::vector<ComputeDevice>& devices) { return wire::encode(devices); }
std::string encode(const SampleRequest& request) { return wire::encode(request); }
std::string encode(const Survey& survey) { return wire::encode(survey); }
std::string encode(const CommandRequest& request) { return wire::encode(request); }
std::string encode(const CommandAnswer& answer) { return wire::encode(answer); }
std::string encode(const Refusal& refusal) { return wire::encode(refusal); }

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
    const bool is_a_kind = device_kind(device.id) != nullptr &&
                           device_kind(device.id)->name == device.id &&
                           !device.unavailable_reason.empty();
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
    sample.core_loads.resize(std::min(sample.core_loads.size(), max_remote_entries));
    sample.temperatures.resize(std::min(sample.temperatures.size(), max_remote_entries));
    for (telemetry::Temperature& temperature : sample.temperatures) make_line(temperature.name);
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
  for (Caveat& caveat : answer.usage.caveats) make_line(caveat.text);
  return answer;
}

Failure decode_refusal(std::string_view body) {
  const Result<Refusal> refusal = decode_answer<Refusal>(body);
  if (!refusal) return refusal.error();
  const bool is_ours = refusal->kind == FailureKind::bad_input;
  return failed(is_ours ? refusal->kind : FailureKind::unavailable, {}, refusal->message).value();
}

}  // namespace wattlab::lab
