#include "app/recording.h"

#include <unistd.h>

#include <atomic>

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

/// Without the arguments where the system does not show them.
std::string own_command_line() {
  const std::string words = read_file("/proc/self/cmdline", 1 << 20).value_or("");
  const std::vector<std::string_view> parts = split(words, '\0');
  std::string line = "wattlab";
  for (std::size_t i = 1; i + 1 < parts.size(); ++i) line += ' ' + shell_word(parts[i]);
  return line;
}

bool user_agrees(const std::string& question) {
  fmt::print(stderr, "{} [y/N] ", question);
  // By the byte, so that a program started later gets the rest of the input.
  std::string answer;
  for (char c = 0; ::read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) answer += c;
  answer = to_lower(trim(answer));
  return answer == "y" || answer == "yes";
}

}  // namespace

Status may_overwrite(const fs::path& path, bool force) {
  std::error_code ignored;
  if (force || !fs::is_regular_file(path, ignored)) return {};
  const bool can_ask = ::isatty(STDERR_FILENO) != 0 && ::tcgetpgrp(STDIN_FILENO) == ::getpgrp();
  if (can_ask && user_agrees(fmt::format("{} exists. Replace it?", path.string()))) return {};
  return fail(Location{path}, "the file exists; choose another name, or replace it with --force");
}

void RecordFlags::declare(Flags& flags) {
  flags.option("--record", "SESSION", path, "Keep the readings and results in a .wattlab file");
  flags.flag("--force", force, "Replace that file if it exists");
}

struct Recording::State {
  State(const fs::path& path, const session::Origin& origin)
      : recorder(
            path, [origin] { return session::Session{origin}; },
            [this](const Failure& failure) {
              if (is_open && !has_complained.exchange(true)) print_diagnostics(failure.diagnostics);
            }) {}

  std::atomic<bool> is_open = false;
  std::atomic<bool> has_complained = false;
  /// A growing sweep is known by its beginning, so that is converted once.
  std::map<Instant, session::Timestamp> sweep_beginnings;
  session::Recorder recorder;
};

Result<Recording> Recording::open(const RecordFlags& flags, const std::string& host) {
  if (flags.path.empty()) return Recording(nullptr);
  TRY(may_overwrite(flags.path, flags.force));
  session::Origin origin = session::local_origin(own_command_line());
  if (!host.empty()) {
    origin.host = host;
    origin.system.clear();
  }
  auto state = std::make_unique<State>(flags.path, origin);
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
  if (state_) state_->recorder.add(tick);
}

void Recording::add(const lab::Job& job, const lab::Run& run) {
  if (!state_) return;
  // One that failed before it reached a runner has no instants.
  const Instant finished = run.finished == Instant() ? Clock::now() : run.finished;
  const Instant started = run.started == Instant() ? finished : run.started;
  state_->recorder.add(session::stored_run(job, run, {timestamp(started), timestamp(finished)}));
}

void Recording::add(const lab::Job& job, const lab::Sweep& sweep, Instant started) {
  if (!state_) return;
  session::TimeRange time = since(started);
  time.begin = state_->sweep_beginnings.try_emplace(started, time.begin).first->second;
  state_->recorder.add(session::stored_sweep(job, sweep, time));
}

void Recording::add(const std::array<std::string, 2>& names, const std::array<lab::Job, 2>& jobs,
                    const lab::Contest& contest, Instant started) {
  if (!state_) return;
  state_->recorder.add(session::StoredContest{names, since(started), jobs, contest});
}

void Recording::add(const Command& command, Exit exit, const lab::Usage& usage, Instant started) {
  if (!state_) return;
  state_->recorder.add(session::StoredProgram{command, since(started), exit, usage});
}

void Recording::add(const lab::Roofs& roofs) {
  if (state_) state_->recorder.add(roofs);
}

ExitCode Recording::finish(ExitCode code) {
  if (!state_) return code;
  const Status written = state_->recorder.finish();
  if (!written && !state_->has_complained.exchange(true)) {
    print_diagnostics(written.error().diagnostics);
  }
  return !written && code == ExitCode::done ? ExitCode::bad_input : code;
}

}  // namespace wattlab::app
