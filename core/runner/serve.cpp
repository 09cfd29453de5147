#include "core/runner/serve.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "core/base/descriptor.h"
#include "core/runner/answer.h"
#include "core/runner/execute.h"
#include "core/runner/frame.h"
#include "core/runner/wire.h"

namespace wattlab::lab {
namespace {

Descriptor duplicate(int number) { return Descriptor(::fcntl(number, F_DUPFD_CLOEXEC, 3)); }

/// Moves the standard streams out of a kernel's reach.
class Channel {
 public:
  Channel() {
    ::dup2(nowhere_.number(), STDIN_FILENO);
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    pass_on_printing(true);
    std::thread([input = input_.number()] {
      pollfd hang_up{input, POLLHUP, 0};  // macOS reports it only when asked.
      while (::poll(&hang_up, 1, -1) <= 0) {
      }
      ::_exit(0);
    }).detach();
  }

  void pass_on_printing(bool on) const {
    std::fflush(nullptr);
    const int target = on ? printed_.number() : nowhere_.number();
    ::dup2(target, STDOUT_FILENO);
    ::dup2(target, STDERR_FILENO);
  }

  std::optional<Frame> receive() {
    while (true) {
      auto frame = reader_.next();
      if (!frame) return std::nullopt;
      if (*frame) return std::move(*frame);
      if (!input_.read_some(reader_.buffer())) return std::nullopt;
    }
  }

  void send(FrameKind kind, std::string_view payload, std::string_view more = {}) const {
    std::fflush(nullptr);
    std::string head = frame_header(kind, payload.size() + more.size());
    head += payload;
    if (!output_.write_all(head) || !output_.write_all(more)) ::_exit(0);
  }

 private:
  Descriptor input_ = duplicate(STDIN_FILENO);
  Descriptor output_ = duplicate(STDOUT_FILENO);
  Descriptor printed_ = duplicate(STDERR_FILENO);
  Descriptor nowhere_{::open("/dev/null", O_RDWR | O_CLOEXEC)};
  FrameReader reader_;
};

void send_checked(const Channel& channel, const Run& run) {
  for_each_tensor(run, [&](std::string_view tag, std::string_view elements) {
    channel.send(FrameKind::tensor, tag, elements);
  });
  channel.send(FrameKind::checked, encode(run));
}

Run answer(const Channel& channel, const Frame& frame, Backend& backend) {
  Run refusal;
  const Result<Job> job = decode_job(frame.payload);
  if (!job) {
    refusal.fail(job.error());
    return refusal;
  }
  Progress last;
  Instant last_sent;
  const auto progress = [&](Progress now) {
    constexpr Seconds least_interval(0.05);
    if (now.stage == last.stage && elapsed_since(last_sent) < least_interval) return;
    channel.send(FrameKind::progress, encode(now));
    last = now;
    last_sent = Clock::now();
  };
  try {
    return execute(*job, backend,
                   {progress, [&] { channel.pass_on_printing(false); },
                    [&](const Run& run) { send_checked(channel, run); }});
  } catch (const std::bad_alloc&) {
    refusal.fail(fail(job->experiment.location(), "there is not enough memory for this").value());
    return refusal;
  }
}

}  // namespace

void serve_jobs(const BackendOpener& open) {
  // A faulting kernel is routine here, and a core file would delay the message.
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  Channel channel;
  Result<std::unique_ptr<Backend>> backend = open();
  while (const std::optional<Frame> frame = channel.receive()) {
    Run run;
    if (backend) {
      run = answer(channel, *frame, **backend);
    } else {
      run.fail(backend.error());
    }
    // After a fault the process's memory, or its CUDA context, cannot be trusted.
    const bool retiring = !backend || (*backend)->worn_out() || run.status == RunStatus::fault;
    channel.pass_on_printing(true);
    channel.send(FrameKind::done, std::string(1, retiring ? '\1' : '\0'), encode(run));
    if (retiring) break;
  }
  ::_exit(0);
}

}  // namespace wattlab::lab
