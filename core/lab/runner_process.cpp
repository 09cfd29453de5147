#include "core/lab/runner_process.h"

#include <poll.h>

#include <array>
#include <csignal>

#include "core/base/process.h"
#include "core/base/text.h"
#include "core/runner/answer.h"
#include "core/runner/frame.h"
#include "core/runner/wire.h"

namespace wattlab::lab {
namespace {

bool is_readable(const Descriptor& descriptor) {
  pollfd probe{descriptor.number(), POLLIN, 0};
  return ::poll(&probe, 1, 0) > 0;
}

std::string describe_exit(Exit exit) {
  switch (exit.signal) {
    case 0:
      return fmt::format("it ended its process with code {}", exit.code);
    case SIGSEGV:
    case SIGBUS:
      return "it used a bad address";
    case SIGFPE:
      return "it divided an integer by zero";
    case SIGILL:
    case SIGTRAP:
      return "it reached a trap";
    case SIGABRT:
      return "it aborted";
    case SIGKILL:
      return "it was killed, perhaps for want of memory";
    default:
      return fmt::format("it got signal {}", exit.signal);
  }
}

/// One job's frames, from sending it to the last answer.
class Exchange {
 public:
  Exchange(Child& child, const Job& job, const JobEvents& events)
      : child_(child), job_(job), events_(events) {}

  /// Gives whether the runner lives on.
  Result<bool> converse(const std::stop_token& stop) {
    const std::string payload = encode(job_);
    if (!child_.input.write_all(frame_header(FrameKind::job, payload.size()) + payload)) {
      return crashed();
    }
    while (true) {
      while (std::optional<Frame> frame = TRY(reader_.next())) {
        if (frame->kind == FrameKind::done) return finish(frame->payload);
        TRY(handle(std::move(*frame)));
        // After it, since passing outputs on to another machine can take long.
        last_heard_ = Clock::now();
      }
      if (stop.stop_requested()) return fail(FailureKind::cancelled, "stopped");
      if (elapsed_since(last_heard_) > timeout()) return timed_out();
      constexpr int stop_check_ms = 20;
      std::array<pollfd, 2> streams{
          {{child_.output.number(), POLLIN, 0}, {child_.errors.number(), POLLIN, 0}}};
      if (::poll(streams.data(), streams.size(), stop_check_ms) <= 0) continue;
      if (streams[1].revents != 0) read_printed();
      if (streams[0].revents != 0 && !child_.output.read_some(reader_.buffer())) return crashed();
    }
  }

  Run take_run() {
    attach_printed();
    return std::move(run_);
  }

 private:
  bool in_kernel() const { return stage_ == Stage::launching || stage_ == Stage::measuring; }

  Seconds timeout() const {
    // A measuring runner reports between batches of launches, which it sizes to under a second.
    constexpr Seconds batch_allowance(2);
    if (!in_kernel()) return compile_timeout;
    return job_.launch_timeout() + (stage_ == Stage::measuring ? batch_allowance : Seconds(0));
  }

  Failed timed_out() const {
    return failed(
        FailureKind::timeout, {job_.experiment.source},
        in_kernel()
            ? fmt::format("the kernel did not finish within {}; look for an endless "
                          "loop, or allow more with `timeout`",
                          wattlab::to_string(job_.launch_timeout()))
            : fmt::format("compiling took longer than {}", wattlab::to_string(compile_timeout)));
  }

  Failed crashed() {
    const std::string cause = describe_exit(child_.stop());
    const Location place{job_.experiment.source};
    if (stage_ == Stage::queued) {
      attach_printed();
      return fail(FailureKind::unavailable, "the runner did not start: {}",
                  printed_.empty() ? cause : std::string(trim(printed_)));
    }
    if (stage_ == Stage::compiling) return fail(place, "the compiler crashed on this: {}", cause);
    return failed(
        FailureKind::fault, place,
        fmt::format("the kernel crashed{}: {}",
                    stage_ == Stage::measuring ? " when it was launched again" : "", cause));
  }

  bool read_printed() {
    const bool more = child_.errors.read_some(printed_);
    if (printed_.size() > max_printed_bytes) {
      printed_.resize(max_printed_bytes);
      printed_too_much_ = true;
    }
    return more;
  }

  void attach_printed() {
    // Bounded, since a kernel may still be printing without end.
    constexpr int most_reads = 32;
    for (int i = 0; i < most_reads && is_readable(child_.errors) && read_printed(); ++i) {
    }
    run_.printed = printed_;
    if (printed_too_much_) {
      run_.printed += fmt::format("\n[cut at {}]\n", format_bytes(max_printed_bytes));
    }
  }

  Status handle(Frame frame) {
    if (frame.kind == FrameKind::progress) {
      const Progress progress = TRY(decode_progress(frame.payload));
      stage_ = progress.stage;
      if (events_.progress) events_.progress(progress);
    } else if (frame.kind == FrameKind::tensor) {
      TRY(answer_.add_tensor(std::move(frame.payload)));
    } else if (frame.kind == FrameKind::checked) {
      run_ = TRY(answer_.read_run(frame.payload));
      attach_printed();
      if (events_.checked) events_.checked(run_);
    }
    return {};
  }

  Result<bool> finish(std::string_view payload) {
    run_ = TRY(answer_.read_run(payload.substr(payload.empty() ? 0 : 1)));
    return payload.front() == 0;
  }

  Child& child_;
  const Job& job_;
  const JobEvents& events_;
  FrameReader reader_;
  Stage stage_ = Stage::queued;
  Instant last_heard_ = Clock::now();
  Answer answer_{Sender::runner};
  std::string printed_;
  bool printed_too_much_ = false;
  Run run_;
};

}  // namespace

Status RunnerProcess::start_if_needed() {
  // An idle runner sends nothing, so its output is readable only once it has died.
  if (child_ && is_readable(child_->output)) child_.reset();
  if (child_) return {};
  const fs::path program = command_.front();
  if (std::error_code ignored;
      program.filename() == "wattlab-jit" && !fs::exists(program, ignored)) {
    return fail(FailureKind::unavailable,
                "the cpu device and MLIR need wattlab-jit, which is not in {}. Install the bundle, "
                "or choose a GPU with --device",
                program.parent_path().string());
  }
  child_.emplace(TRY(Child::spawn(command_)));
  return {};
}

/// A process keeps a library that it has loaded, however the file changes.
void RunnerProcess::retire_if_stale(const Job& job) {
  for (const JobFile& file : job.files) {
    if (file.role != FileRole::library) continue;
    std::string& loaded = libraries_.try_emplace(file.path, file.hash).first->second;
    if (std::exchange(loaded, file.hash) != file.hash) child_.reset();
  }
}

Run RunnerProcess::perform(const Job& job, const JobEvents& events, const std::stop_token& stop) {
  survive_broken_pipes();
  retire_if_stale(job);
  if (Status started = start_if_needed(); !started) return failed_run(std::move(started.error()));
  Exchange exchange(*child_, job, events);
  Result<bool> lives_on = exchange.converse(stop);
  Run run = exchange.take_run();
  if (!lives_on.value_or(false)) child_.reset();
  if (!lives_on) run.fail(std::move(lives_on.error()));
  return run;
}

}  // namespace wattlab::lab
