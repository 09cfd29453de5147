#pragma once

#include <set>

#include "core/lab/remote/clock_offset.h"
#include "core/lab/remote/duplex.h"
#include "core/lab/remote/handshake.h"
#include "core/lab/remote/messages.h"
#include "core/lab/runner_process.h"

namespace wattlab::lab {

class Upload;

/// What to sample on another machine. The functions are called on the link's thread, and must not
/// use the link.
struct Watch {
  /// Asked again every second.
  std::function<Seconds()> interval;
  /// As in SamplerOptions.
  Seconds timeout{0.05};
  std::string sysroot;
  /// The place in the history of an instant on this machine.
  std::function<telemetry::Timestamp(Instant)> timestamp;
  std::function<void(Survey)> on_survey;
};

/// Takes what a command prints, as it came.
using CommandOutput = std::function<void(std::string_view bytes, bool is_errors)>;

/// One connection to an agent, which is `wattlab` on another machine. Any thread may use it. A
/// request fails as unavailable if the link ends; its events come on the link's thread.
class Link {
 public:
  static Result<std::unique_ptr<Link>> open(const Route& route, const std::stop_token& stop,
                                            const Waiting& waiting = {});
  /// Gives the agent a few seconds to clean up, though it usually needs milliseconds.
  ~Link();

  const Peer& peer() const { return peer_; }
  /// Why the link has ended, if it has within `limit`.
  std::optional<Failure> await_end(Seconds limit, const std::stop_token& stop = {});
  /// Ends it now. Only one thread may call this.
  void close() { duplex_.close(); }

  /// Whatever else goes wrong with the job is in the run.
  Result<Run> run(const Job& job, const JobEvents& events, const std::stop_token& stop);
  Result<std::vector<ComputeDevice>> devices(const std::stop_token& stop);
  /// Replaces the watch before it.
  Status sample(Watch watch, const std::stop_token& stop);
  /// No survey is passed on after this returns.
  void stop_sampling();
  /// A stop request interrupts the command, and its end is still waited for.
  Result<CommandAnswer> execute(const CommandRequest& command, const CommandOutput& output,
                                const std::stop_token& stop);

 private:
  class Request;
  Link(Child transport, Pipe wake, std::string start, Seconds timeout);
  Status await_hello(const std::stop_token& stop);
  Status receive(Message message);
  Status receive_pong(std::string_view body);
  Status receive_tick(std::string_view body);
  void beat();
  void ping();
  Status ship(const Upload& upload, const std::stop_token& stop);
  Status ship(const std::string& name, JobFile file, const std::stop_token& stop);
  Failed lost(const Failure& why) const;

  Child transport_;
  const Seconds timeout_;
  const Instant opened_ = Clock::now();
  Peer peer_;

  std::timed_mutex shipping_;
  std::map<std::string, JobFile> sent_;

  // Guards what follows, and is held while a message is handled.
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<Failure> ending_;
  std::map<RequestId, Request*> requests_;
  std::uint32_t last_id_ = 0;
  ClockOffset clock_;
  std::optional<Instant> ping_sent_;
  int round_trips_ = 0;
  std::optional<Watch> watch_;
  Seconds interval_{};
  Instant last_tick_;
  std::set<std::string> device_keys_;

  Duplex duplex_;
};

}  // namespace wattlab::lab
