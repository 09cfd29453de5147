#include "core/lab/remote/agent.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <list>

#include "core/backend/devices.h"
#include "core/lab/lab.h"
#include "core/lab/phases/protocol.h"
#include "core/lab/remote/duplex.h"
#include "core/lab/remote/handshake.h"
#include "core/lab/remote/messages.h"
#include "core/lab/remote/staging_folder.h"
#include "core/lab/study/phase_watch.h"
#include "core/runner/answer.h"
#include "core/runner/wire.h"

namespace wattlab::lab {
namespace {

bool has_jit() {
  std::error_code ignored;
  return fs::exists(program_folder() / "wattlab-jit", ignored);
}

std::string lack_of_jit() {
  return fmt::format(
      "{} has only the wattlab command, which runs PTX, Lua and CUDA C++ on a GPU. Its cpu "
      "device, MLIR, and sanitizing or profiling need wattlab-jit beside it: install the whole "
      "package there",
      host_name());
}

std::string machine_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id.empty() ? host_name() : id;
}

/// Takes the standard streams for the link, out of the reach of a library that prints.
Duplex::Streams take_standard_streams() {
  Duplex::Streams streams{Descriptor(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)),
                          Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3))};
  const Descriptor nowhere(::open("/dev/null", O_RDWR | O_CLOEXEC));
  ::dup2(nowhere.number(), STDIN_FILENO);
  ::dup2(nowhere.number(), STDOUT_FILENO);
  return streams;
}

bool has_ended(const Child& child) {
  siginfo_t state{};
  return ::waitid(P_PID, child.id(), &state, WEXITED | WNOHANG | WNOWAIT) != 0 || state.si_pid != 0;
}

class Agent {
 public:
  Agent(StagingFolder staging, Duplex::Streams streams, Pipe wake, Seconds timeout)
      : staging_(std::move(staging)), duplex_(std::move(streams), std::move(wake), timeout) {}

  void serve(const std::stop_token& stop) {
    duplex_.post(
        MessageKind::hello, {},
        encode(Peer{link_identity(), host_name(), machine_id(), staging_.root(), has_jit()}));
    duplex_.start({[this](const Message& message) { return receive(message); },
                   [this] { duplex_.post(MessageKind::alive); },
                   [this](const Failure&) { closing_.request_stop(); }});
    const std::stop_callback on_stop(stop, [this] { closing_.request_stop(); });
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait(lock, closing_.get_token(), [] { return false; });
    // First, so that a job that is cut short looks lost, and not failed.
    duplex_.close();
    for (Errand& errand : errands_) errand.thread.request_stop();
    errands_.clear();
    // Taken out first, since its last tick may come while it is destroyed.
    std::unique_lock sampler_lock(sampler_mutex_);
    const std::unique_ptr<telemetry::Sampler> last = std::move(sampler_);
    sampler_lock.unlock();
  }

 private:
  struct Errand {
    RequestId id{};
    std::atomic<bool> finished = false;
    std::jthread thread;
  };
  using Work = Result<std::string> (Agent::*)(const Message&, const std::stop_token&);

  /// The agent's clock, which the other side aligns with its own.
  Seconds clock() const { return elapsed_since(started_); }

  Status receive(const Message& message) {
    using enum MessageKind;
    switch (message.kind) {
      case file_begin:
        staging_.begin(message.body);
        break;
      case file_data:
        staging_.append(message.body);
        break;
      case file_end:
        staging_.end();
        break;
      case file_remove:
        staging_.remove(message.body);
        break;
      case confirm_files:
        reply(message.id, staging_.confirm());
        break;
      case cancel:
        for (Errand& errand : errands_) {
          if (errand.id == message.id) errand.thread.request_stop();
        }
        break;
      case ping:
        duplex_.post(pong, {}, encode(clock()));
        break;
      case sample:
        reply(message.id, start_sampling(message.body));
        break;
      case list_devices:
        begin(message, &Agent::list);
        break;
      case job:
        begin(message, &Agent::run);
        break;
      case execute:
        begin(message, &Agent::measure_command);
        break;
      default:
        return fail("the message is not for an agent");
    }
    return {};
  }

  void reply(RequestId id, const Status& status) {
    if (status) return duplex_.post(MessageKind::done, id);
    const Location& place = status.error().diagnostics.front().location;
    const std::string file = place.file.empty() ? "" : place.file + ": ";
    duplex_.post(MessageKind::refusal, id,
                 encode(Refusal{status.error().kind, file + status.error().message()}));
  }

  void begin(const Message& message, Work work) {
    errands_.remove_if([](const Errand& errand) { return errand.finished.load(); });
    Errand& errand = errands_.emplace_back();
    errand.id = message.id;
    errand.thread = std::jthread([this, &errand, message, work](const std::stop_token& stop) {
      if (const Result<std::string> answer = (this->*work)(message, stop)) {
        duplex_.send(MessageKind::done, message.id, *answer);
      } else {
        reply(message.id, Failed(answer.error()));
      }
      errand.finished = true;
    });
  }

  Status start_sampling(std::string_view body) {
    const SampleRequest request = TRY(decode_sample_request(body));
    const telemetry::Machine machine = TRY(telemetry::Machine::under(request.sysroot));
    const std::scoped_lock lock(sampler_mutex_);
    if (sampler_) {
      sampler_->set_interval(request.interval);
      return {};
    }
    sampler_ = std::make_unique<telemetry::Sampler>(
        telemetry::SamplerOptions{.interval = request.interval,
                                  .machine = machine,
                                  .timeout = request.timeout,
                                  .history = nullptr,
                                  .on_tick = [this](const telemetry::Tick& tick) { pass_on(tick); },
                                  .wall_clock = [this] { return telemetry::Timestamp(clock()); }});
    return {};
  }

  void pass_on(const telemetry::Tick& tick) {
    std::unique_lock lock(sampler_mutex_);
    if (!sampler_) return;
    const Survey survey{tick, sampler_->missing_families()};
    lock.unlock();
    duplex_.send(MessageKind::tick, {}, encode(survey));
  }

  // NOLINTNEXTLINE(readability-make-member-function-const): it must have the type Work.
  Result<std::string> list(const Message& /*message*/, const std::stop_token& /*stop*/) {
    std::vector<ComputeDevice> devices = find_devices();
    if (!has_jit_) devices.front().unavailable_reason = lack_of_jit();
    return encode(devices);
  }

  Result<std::string> run(const Message& message, const std::stop_token& stop) {
    const Job job = TRY(decode_job(message.body));
    const JobEvents events{[&](Progress progress) {
                             duplex_.send(MessageKind::progress, message.id, encode(progress));
                           },
                           [&](const Run& run) {
                             if (job.keep_outputs) {
                               for_each_tensor(
                                   run, [&](std::string_view tag, std::string_view elements) {
                                     duplex_.send(MessageKind::tensor, message.id, tag, elements);
                                   });
                             }
                             duplex_.send(MessageKind::checked, message.id, encode(run));
                           }};
    Run run = lab_.run(job, events, stop);
    const bool lacks_jit = !has_jit_ && (is_cpu(run.device) || needs_jit(job.experiment.language));
    if (run.status == RunStatus::unavailable && lacks_jit) {
      run.report.diagnostics = {{{}, Severity::error, lack_of_jit()}};
    }
    return encode(run);
  }

  Result<std::string> measure_command(const Message& message, const std::stop_token& stop) {
    const CommandRequest request = TRY(decode_command_request(message.body));
    if (request.command.empty()) return fail("there is no command");
    duplex_.extend_timeout(timeout_with_commands);
    CommandAnswer answer;
    const auto work = [&] {
      Result<Child> child = Child::spawn(request.command);
      if (child) {
        answer.exit = follow(*child, message.id, stop);
        return;
      }
      const std::string& name = request.command.front();
      std::error_code ignored;
      answer.exit.code = name.find('/') != name.npos && fs::exists(name, ignored) ? 126 : 127;
      answer.not_started = child.error().message();
    };
    // Without the variable, the socket would be that of this machine's window.
    const auto listener = std::getenv(phases_variable) != nullptr ? PhaseListener::open() : nullptr;
    answer.usage = measure_program(request.sysroot.empty() ? "/" : request.sysroot,
                                   listener ? listener->get() : nullptr, work);
    return encode(answer);
  }

  Exit follow(Child& child, RequestId id, const std::stop_token& stop) {
    child.input = Descriptor();
    const std::stop_callback interrupt(stop, [group = child.id()] { ::kill(-group, SIGINT); });
    std::array<pollfd, 2> streams{
        {{child.output.number(), POLLIN, 0}, {child.errors.number(), POLLIN, 0}}};
    const auto forward = [&](pollfd& stream, const Descriptor& file, MessageKind kind) {
      if (stream.revents == 0) return;
      if (std::string bytes; file.read_some(bytes)) {
        duplex_.send(kind, id, bytes);
      } else {
        stream.fd = -1;
      }
    };
    // Something that it started may keep the streams open, so a few reads must do after its end.
    for (int reads_left = 32; reads_left > 0 && !closing_.stop_requested();) {
      const bool is_over = has_ended(child);
      const int ready = ::poll(streams.data(), streams.size(), is_over ? 0 : 2);
      if (is_over) reads_left = ready > 0 ? reads_left - 1 : 0;
      if (ready <= 0) continue;
      forward(streams[0], child.output, MessageKind::output);
      forward(streams[1], child.errors, MessageKind::errors);
    }
    return child.stop();
  }

  const Instant started_ = Clock::now();
  const bool has_jit_ = has_jit();
  StagingFolder staging_;
  Lab lab_;
  std::stop_source closing_;
  Duplex duplex_;
  std::list<Errand> errands_;
  std::mutex sampler_mutex_;
  std::unique_ptr<telemetry::Sampler> sampler_;
};

}  // namespace

Status serve_link(Seconds timeout, const std::stop_token& stop) {
  StagingFolder staging = TRY(StagingFolder::create());
  Pipe wake = TRY(Pipe::create());
  survive_broken_pipes();
  Duplex::Streams streams = take_standard_streams();
  streams.to.write_all(ready_line);
  Agent(std::move(staging), std::move(streams), std::move(wake), timeout).serve(stop);
  return {};
}

}  // namespace wattlab::lab
