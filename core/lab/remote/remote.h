#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/lab/lab.h"
#include "core/lab/remote/link.h"

namespace wattlab::lab {

struct LinkState {
  bool is_up = true;
  /// Why it is down.
  std::string reason;
};

/// Another machine, over a link that is opened again whenever it drops. Any thread may use it.
class Remote final : public Host {
 public:
  /// `changed` is called on a thread of this object.
  static Result<std::shared_ptr<Remote>> connect(Route route, const std::stop_token& stop,
                                                 const Waiting& waiting = {},
                                                 std::function<void(LinkState)> changed = {});
  Remote(Route route, std::unique_ptr<Link> link, std::function<void(LinkState)> changed);
  ~Remote() override;
  /// Ends what is running, and may wait a few seconds for that. Only one thread may call this.
  void disconnect();

  const Peer& peer() const { return peer_; }
  /// A job that loses its link is not tried again. One that finds it down waits a while.
  Run run(const Job& job, const JobEvents& events, const std::stop_token& stop) override;
  /// Asked only once.
  Result<std::vector<ComputeDevice>> devices(const std::stop_token& stop) override;
  /// While the link is down, ticks have the devices but no readings.
  Status sample(Watch watch, const std::stop_token& stop);
  /// No survey is passed on after this returns.
  void stop_sampling();
  /// The link, once it is up.
  Result<std::shared_ptr<Link>> link(const std::stop_token& stop);

 private:
  void keep_up(const std::stop_token& closing);
  std::shared_ptr<Link> reconnect(const std::stop_token& closing);
  Status resume(Link& link, const std::stop_token& stop);
  void set_state(std::shared_ptr<Link> link, const std::string& reason);
  void pass_on(Survey survey);
  void mark_gap();

  const Route route_;
  const Peer peer_;
  const std::function<void(LinkState)> changed_;

  std::mutex mutex_;
  std::condition_variable_any linked_;
  std::shared_ptr<Link> link_;
  std::string reason_;
  bool is_closed_ = false;
  std::optional<std::vector<ComputeDevice>> devices_;

  // Guards what follows, and is held while a survey is passed on.
  std::mutex watch_mutex_;
  std::optional<Watch> watch_;
  Survey latest_;
  bool in_gap_ = false;
  Instant gap_marked_;

  std::jthread keeper_;
};

/// Gives a tick's devices ids and keys such as "node7/cuda:0", and lists them after this machine's.
void place_on_host(telemetry::Tick& tick, const std::string& host);

}  // namespace wattlab::lab
