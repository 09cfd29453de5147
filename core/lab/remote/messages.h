#pragma once

#include "core/backend/backend.h"
#include "core/base/process.h"
#include "core/lab/study/usage.h"
#include "core/telemetry/sampler.h"

namespace wattlab::lab {

/// Of one machine.
inline constexpr std::size_t max_remote_devices = 256;
/// Of one tick, or of one device in it.
inline constexpr std::size_t max_remote_entries = 4096;
/// `exec` may run for days, so its link bears this much silence.
inline constexpr Seconds timeout_with_commands{600};

/// What an agent says first.
struct Peer {
  std::string identity;
  /// Letters, digits, `.`, `-` and `_` only.
  std::string host;
  /// The same for all containers on one machine.
  std::string machine;
  /// Where the agent keeps the files that it is sent.
  std::string folder;
  bool has_jit = false;
};

struct SampleRequest {
  Seconds interval{};
  Seconds timeout{};
  std::string sysroot;
};

/// On the wire its times are seconds on the agent's clock, which is a steady one.
struct Survey {
  telemetry::Tick tick;
  std::vector<telemetry::MissingFamily> missing;
};

struct CommandRequest {
  Command command;
  std::string sysroot;
};

struct CommandAnswer {
  Exit exit;
  /// Why it did not start, if it did not. The code is then a shell's: 127 or 126.
  std::string not_started;
  Usage usage;
};

struct Refusal {
  FailureKind kind = FailureKind::unavailable;
  std::string message;
};

// The bodies of messages, in CBOR. Jobs and runs are in runner/wire.h.
std::string encode(const Peer& peer);
std::string encode(Seconds clock);
std::string encode(const std::vector<ComputeDevice>& devices);
std::string encode(const SampleRequest& request);
std::string encode(const Survey& survey);
std::string encode(const CommandRequest& request);
std::string encode(const CommandAnswer& answer);
std::string encode(const Refusal& refusal);

Result<SampleRequest> decode_sample_request(std::string_view body);
Result<CommandRequest> decode_command_request(std::string_view body);
// These are for what comes back, and trust none of it.
Result<Peer> decode_peer(std::string_view body);
Result<Seconds> decode_clock(std::string_view body);
Result<std::vector<ComputeDevice>> decode_devices(std::string_view body);
Result<Survey> decode_survey(std::string_view body);
Result<CommandAnswer> decode_command_answer(std::string_view body);
Failure decode_refusal(std::string_view body);

}  // namespace wattlab::lab
