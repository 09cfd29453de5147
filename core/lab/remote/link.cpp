#include "core/lab/remote/link.h"

#include <fcntl.h>

#include "core/backend/devices.h"
#include "core/experiment/resolve.h"
#include "core/lab/remote/upload.h"
#include "core/runner/answer.h"
#include "core/runner/wire.h"

namespace wattlab::lab {
namespace {

constexpr Seconds no_limit{1e9};

Failed stopped() { return fail(FailureKind::cancelled, "stopped"); }

Failed out_of_turn() { return fail(FailureKind::unavailable, "it sent a message out of turn"); }

}  // namespace

/// A request that waits for its answer. The agent is told if it is given up.
class Link::Request {
 public:
  using Handler = std::function<Status(Message)>;

  /// `handler` gets the messages before the last.
  explicit Request(Link& link, Handler handler = {}) : link_(link), handler_(std::move(handler)) {
    const std::scoped_lock lock(link_.mutex_);
    id_ = RequestId{++link_.last_id_};
    link_.requests_[id_] = this;
  }
  Request(const Request&) = delete;
  ~Request() {
    const std::scoped_lock lock(link_.mutex_);
    link_.requests_.erase(id_);
    if (!answer_) cancel();
  }

  void cancel() { link_.duplex_.post(MessageKind::cancel, id_); }
  void send(MessageKind kind, std::string_view body) { link_.duplex_.send(kind, id_, body); }

  /// The body of `done`.
  Result<std::string> await(const std::stop_token& stop, Seconds limit = no_limit) {
    std::unique_lock lock(link_.mutex_);
    link_.changed_.wait_until(lock, stop, after(Clock::now(), limit),
                              [this] { return answer_ || link_.ending_; });
    if (answer_) return std::move(*answer_);
    return link_.ending_ && !stop.stop_requested() ? Failed(*link_.ending_) : stopped();
  }

  Status receive(Message message) {
    if (answer_) return out_of_turn();
    if (message.kind == MessageKind::done) {
      answer_ = std::move(message.body);
    } else if (message.kind == MessageKind::refusal) {
      answer_ = Failed(decode_refusal(message.body));
    } else {
      return handler_ ? handler_(std::move(message)) : out_of_turn();
    }
    link_.changed_.notify_all();
    return {};
  }

 private:
  Link& link_;
  Handler handler_;
  RequestId id_{};
  std::optional<Result<std::string>> answer_;
};

Result<std::unique_ptr<Link>> Link::open(const Route& route, const std::stop_token& stop,
                                         const Waiting& waiting) {
  Pipe wake = TRY(Pipe::create());
  Child transport = TRY(start_transport(route));
  std::string start = TRY(shake_hands(transport, route, stop, waiting));
  std::unique_ptr<Link> link(
      new Link(std::move(transport), std::move(wake), std::move(start), route.timeout));
  TRY(link->await_hello(stop));
  return link;
}

Link::Link(Child transport, Pipe wake, std::string start, Seconds timeout)
    : transport_(std::move(transport)),
      timeout_(timeout),
      duplex_({std::move(transport_.output), std::move(transport_.input),
               std::move(transport_.errors), std::move(start)},
              std::move(wake), timeout) {
  duplex_.start({[this](Message message) { return receive(std::move(message)); },
                 [this] { beat(); },
                 [this](const Failure& why) {
                   const std::scoped_lock lock(mutex_);
                   ending_ = lost(why).value();
                   changed_.notify_all();
                 }});
}

Link::~Link() {
  duplex_.close();
  // While the stream of errors is still open, so that a last word does not kill the transport.
  transport_.finish(Seconds(3));
}

Failed Link::lost(const Failure& why) const {
  return fail(FailureKind::unavailable, "the link{} dropped: {}",
              peer_.host.empty() ? "" : " to " + peer_.host, why.message());
}

Status Link::await_hello(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, 2 * timeout_, [this] { return !peer_.host.empty() || ending_; });
  if (stop.stop_requested()) return stopped();
  if (peer_.host.empty()) return ending_ ? Failed(*ending_) : lost(out_of_turn().value());
  if (peer_.identity == link_identity()) return {};
  return fail(FailureKind::unavailable, "{} runs {}, and this is {}", peer_.host, peer_.identity,
              link_identity());
}

std::optional<Failure> Link::await_end(Seconds limit, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, limit, [this] { return ending_.has_value(); });
  return ending_;
}

Status Link::receive(Message message) {
  const std::scoped_lock lock(mutex_);
  if (peer_.host.empty() != (message.kind == MessageKind::hello)) return out_of_turn();
  if (message.kind == MessageKind::hello) {
    peer_ = TRY(decode_peer(message.body));
    changed_.notify_all();
    return {};
  }
  if (message.kind == MessageKind::pong) return receive_pong(message.body);
  if (message.kind == MessageKind::tick) return receive_tick(message.body);
  // What comes for a request that was given up is dropped.
  const auto request = requests_.find(message.id);
  return request == requests_.end() ? Status() : request->second->receive(std::move(message));
}

void Link::ping() {
  ping_sent_ = Clock::now();
  duplex_.post(MessageKind::ping);
}

void Link::beat() {
  const std::scoped_lock lock(mutex_);
  ping_sent_ ? duplex_.post(MessageKind::alive) : ping();
  if (!watch_ || watch_->interval() == interval_) return;
  interval_ = watch_->interval();
  duplex_.post(MessageKind::sample, {},
               encode(SampleRequest{interval_, watch_->timeout, watch_->sysroot}));
}

Status Link::receive_pong(std::string_view body) {
  if (!ping_sent_) return out_of_turn();
  clock_.add(*ping_sent_, TRY(decode_clock(body)), Clock::now());
  ping_sent_.reset();
  constexpr int quick_trips = 8;
  round_trips_ = std::min(round_trips_ + 1, quick_trips);
  if (round_trips_ < quick_trips) ping();
  return {};
}

Status Link::receive_tick(std::string_view body) {
  if (!watch_ || !clock_.is_known()) return {};
  Survey survey = TRY(decode_survey(body));
  telemetry::Tick& tick = survey.tick;
  const Instant now = Clock::now();
  const auto here = [&](telemetry::Timestamp there) {
    return std::clamp(clock_.here(there.time_since_epoch()), opened_, now);
  };
  const Instant instant = here(tick.time);
  // This keeps ticks in order, and bounds their number.
  if (instant < after(last_tick_, telemetry::min_interval / 4)) return {};
  last_tick_ = instant;
  tick.time = watch_->timestamp(instant);
  tick.wall_time = telemetry::Timestamp(std::chrono::system_clock::now()) - Seconds(now - instant);
  for (telemetry::DeviceReport& report : tick.devices) {
    report.time = watch_->timestamp(here(report.time));
    device_keys_.insert(report.info.key());
  }
  if (device_keys_.size() > max_remote_devices) {
    return fail(FailureKind::unavailable, "it reported over {} devices", max_remote_devices);
  }
  watch_->on_survey(std::move(survey));
  return {};
}

Status Link::sample(Watch watch, const std::stop_token& stop) {
  const SampleRequest wanted{watch.interval(), watch.timeout, watch.sysroot};
  {
    const std::scoped_lock lock(mutex_);
    interval_ = wanted.interval;
    watch_ = std::move(watch);
  }
  Request request(*this);
  request.send(MessageKind::sample, encode(wanted));
  const Result<std::string> answer = request.await(stop);
  if (answer) return {};
  stop_sampling();
  return Failed(answer.error());
}

void Link::stop_sampling() {
  const std::scoped_lock lock(mutex_);
  watch_.reset();
}

Result<std::vector<ComputeDevice>> Link::devices(const std::stop_token& stop) {
  Request request(*this);
  request.send(MessageKind::list_devices, {});
  std::vector<ComputeDevice> devices = TRY(decode_devices(TRY(request.await(stop))));
  for (ComputeDevice& device : devices) {
    // What is cached for a device must not be taken for this machine's.
    if (device.uuid.empty()) device.uuid = with_host(peer_.host, device.id);
  }
  return devices;
}

Status Link::ship(const std::string& name, JobFile file, const std::stop_token& stop) {
  const Location place{file.path};
  const Descriptor in(::open(file.path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!in) return fail(place, "cannot read the file: {}", last_system_error());
  JobFile& sent = sent_[name];
  if (!sent.hash.empty() && sent.hash == file.hash) return {};
  sent = {file.path};
  bool is_up = duplex_.send(MessageKind::file_begin, {}, name);
  for (std::string chunk; is_up && in.read_some(chunk); chunk.clear()) {
    if (stop.stop_requested()) return stopped();
    is_up = duplex_.send(MessageKind::file_data, {}, chunk);
  }
  if (is_up && errno != 0) return fail(place, "cannot read the file: {}", last_system_error());
  duplex_.send(MessageKind::file_end, {}, {});
  if (changed_files({&file, 1}).empty()) sent = std::move(file);
  return {};
}

Status Link::ship(const Upload& upload, const std::stop_token& stop) {
  std::unique_lock lock(shipping_, std::defer_lock);
  while (!lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(50))) {
    if (stop.stop_requested()) return stopped();
  }
  std::erase_if(sent_, [&](const auto& entry) {
    std::error_code ignored;
    if (fs::is_regular_file(entry.second.path, ignored)) return false;
    duplex_.send(MessageKind::file_remove, {}, entry.first);
    return true;
  });
  if (upload.files().empty()) return {};
  Status shipped;
  for (const auto& [name, file] : upload.files()) {
    if (shipped) shipped = ship(name, file, stop);
  }
  Request request(*this);
  request.send(MessageKind::confirm_files, {});
  const Result<std::string> confirmed = request.await(stop);
  if (confirmed) return shipped;
  for (const auto& [name, file] : upload.files()) sent_[name] = {file.path};
  return Failed(confirmed.error());
}

Result<Run> Link::run(const Job& job, const JobEvents& events, const std::stop_token& stop) {
  const Instant started = Clock::now();
  const Upload upload(job, peer_.folder);
  const auto label = [&](Run run) {
    upload.bring_home(run);
    run.device = parse_device(run.device).value_or(job.device);
    run.started = started;
    run.finished = Clock::now();
    return run;
  };
  Answer answer(Sender::other_machine);
  const auto handle = [&](Message message) -> Status {
    if (message.kind == MessageKind::tensor && job.keep_outputs) {
      return answer.add_tensor(std::move(message.body));
    }
    if (message.kind == MessageKind::progress) {
      const Progress progress = TRY(decode_progress(message.body));
      if (events.progress) events.progress(progress);
      return {};
    }
    if (message.kind != MessageKind::checked) return out_of_turn();
    if (events.checked) events.checked(label(TRY(answer.read_run(message.body))));
    return {};
  };
  Result<Run> run = ship(upload, stop)
                        .and_then([&] {
                          Request request(*this, handle);
                          request.send(MessageKind::job, encode(upload.job()));
                          return request.await(stop);
                        })
                        .and_then([&](const std::string& body) { return answer.read_run(body); });
  if (run && run->status == RunStatus::cancelled) run = lost(out_of_turn().value());
  if (run) return label(std::move(*run));
  if (run.error().kind == FailureKind::unavailable && await_end(Seconds(0))) return run;
  Run refusal = label({});
  refusal.fail(std::move(run.error()));
  return refusal;
}

Result<CommandAnswer> Link::execute(const CommandRequest& command, const CommandOutput& output,
                                    const std::stop_token& stop) {
  duplex_.extend_timeout(timeout_with_commands);
  Request request(*this, [&](const Message& message) -> Status {
    const bool is_errors = message.kind == MessageKind::errors;
    if (!is_errors && message.kind != MessageKind::output) return out_of_turn();
    output(message.body, is_errors);
    return {};
  });
  request.send(MessageKind::execute, encode(command));
  Result<std::string> body = request.await(stop);
  if (!body && stop.stop_requested()) {
    request.cancel();
    body = request.await({}, timeout_);
  }
  return decode_command_answer(TRY(std::move(body)));
}

}  // namespace wattlab::lab
