#include "app/recording.h"

#include <unistd.h>
#ifdef __APPLE__
#include <crt_externs.h>
#endif

#include <atomic>

#include <algorithm>
#include "app/terminal.h"
#include "core/base/process.h"
#include "core/base/shell.h"
#include "core/base/text.h"
#include "core/session/recorder.h"
#include "core/session/store.h"

namespace wattlab::app {
namespace {

session::Timestamp timestamp(Instant instant) {
  return session::Timestamp(std::chrono::system_clock::now()) - elapsed_since(instant);
}

session::TimeRange since(Instant started) { return {timestamp(started), timestamp(Clock::now())}; }

std::string own_command_line() {
  std::string line = "wattlab";
#ifdef __APPLE__
  for (int i = 1; i < *_NSGetArgc(); ++i) line += ' ' + shell_word((*_NSGetArgv())[i]);
#else
  const std::string words = read_file("/proc/self/cmdline", 1 << 20).value_or("");
  const std::vector<std::string_view> parts = split(words, '\0');
  for (std::size_t i = 1; i + 1 < parts.size(); ++i) line += ' ' + shell_word(parts[i]);
#endif
  return line;
}

/// False if the device, the source or the arguments kept it from its first launch.
bool has_started(const lab::Run& run) {
  using enum lab::RunStatus;
  return run.first_launch_time || !run.tests.empty() || run.status == fault ||
         run.status == timeout;
}

}  // namespace

void RecordFlags::declare(Flags& flags) {
  flags.option("--record", "SESSION", path, "Keep the readings and results in a .wattlab file");
  flags.flag("--force", force, "Replace that file if it exists");
}

struct Recording::State {
  State(const RecordFlags& flags, const session::Origin& origin)
      : path(flags.path),
        recorder(
            path, [origin] { return session::Session{origin}; },
            [this](const Failure& failure) {
              if (is_open && !has_complained.exchange(true)) print_diagnostics(failure.diagnostics);
            },
            flags.force ? session::Existing::replace_once_begun : session::Existing::refuse) {}

  void begin() {
    keeps_old_file = false;
    recorder.begin();
  }

  fs::path path;
  std::atomic<bool> is_open = false;
  std::atomic<bool> has_complained = false;
  std::atomic<bool> keeps_old_file = ::access(path.c_str(), F_OK) == 0;
  std::atomic<Instant> begins_at = Instant::max();
  /// A growing sweep is known by its beginning, so that is converted once.
  std::map<Instant, session::Timestamp> sweep_beginnings;
  session::Recorder recorder;
};

Result<Recording> Recording::open(const RecordFlags& flags, const std::string& host) {
  if (flags.path.empty()) return Recording(nullptr);
  session::Origin origin = session::local_origin(own_command_line());
  if (!host.empty()) {
    origin.host = host;
    origin.system.clear();
  }
  auto state = std::make_unique<State>(flags, origin);
  TRY(state->recorder.wait_until_open());
  state->is_open = true;
  // A reader that has gone, as with `| head`, must not end the program before the last commit.
  survive_broken_pipes();
  if (!session::is_session_path(flags.path)) {
    print_diagnostics({{{flags.path},
                        Severity::warning,
                        "the window and `compare` know a session by the ending .wattlab"}});
  }
  return Recording(std::move(state));
}

Recording::Recording(std::unique_ptr<State> state) : state_(std::move(state)) {}
Recording::Recording(Recording&& other) noexcept = default;
Recording::~Recording() { finish(); }

void Recording::add(const telemetry::Tick& tick) {
  if (!state_) return;
  state_->recorder.add(tick);
  state_->begin();
}

void Recording::add_background(const telemetry::Tick& tick) {
  if (!state_) return;
  state_->recorder.add(tick);
  if (Clock::now() >= state_->begins_at.load()) state_->begin();
}

void Recording::begin_after(Seconds delay) {
  if (state_) state_->begins_at = after(Clock::now(), delay);
}

void Recording::add(const lab::Job& job, const lab::Run& run) {
  if (!state_) return;
  // One that failed before it reached a runner has no instants.
  const Instant finished = run.finished == Instant() ? Clock::now() : run.finished;
  const Instant started = run.started == Instant() ? finished : run.started;
  state_->recorder.add(session::stored_run(job, run, {timestamp(started), timestamp(finished)}));
  if (has_started(run)) state_->begin();
}

void Recording::add(const lab::Job& job, const lab::Sweep& sweep, Instant started) {
  if (!state_) return;
  session::TimeRange time = since(started);
  time.begin = state_->sweep_beginnings.try_emplace(started, time.begin).first->second;
  state_->recorder.add(session::stored_sweep(job, sweep, time));
  if (std::ranges::any_of(sweep.points, has_started)) state_->begin();
}

void Recording::add(std::span<const lab::NamedJob> jobs, const lab::KernelComparison& comparison,
                    Instant started) {
  if (!state_) return;
  state_->recorder.add(session::stored_comparison(jobs, comparison, since(started)));
  state_->begin();
}

void Recording::add(const Command& command, Exit exit, const lab::Usage& usage) {
  if (!state_) return;
  const session::Timestamp begin = timestamp(usage.started);
  state_->recorder.add(
      session::StoredProgram{command, {begin, begin + usage.wall_time}, exit, usage});
  state_->begin();
}

void Recording::add(const lab::Roofline& roofs) {
  if (!state_) return;
  state_->recorder.add(roofs);
  state_->begin();
}

ExitCode Recording::finish(ExitCode code) {
  if (!state_) return code;
  const Status written = state_->recorder.finish();
  if (!written && !state_->has_complained.exchange(true)) {
    print_diagnostics(written.error().diagnostics);
  }
  if (state_->keeps_old_file.exchange(false) && written) {
    print_diagnostics({{{state_->path},
                        Severity::warning,
                        "the work did not start, so this file is left as it was"}});
  }
  return !written && code == ExitCode::done ? ExitCode::bad_input : code;
}

}  // namespace wattlab::app
