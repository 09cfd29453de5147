#pragma once

#include <memory>

#include "app/command_line.h"
#include "core/session/session.h"

namespace wattlab::app {

struct RecordFlags {
  std::string path;
  bool force = false;

  /// --record and --force.
  void declare(Flags& flags);
};

/// A command's session. Without --record it does nothing. Its thread takes no signals, so it may be
/// opened before or after a command blocks them. Any thread may add to it.
class Recording {
 public:
  /// Claims the file, or fails before any work is done. One that exists is replaced only once
  /// something is added that shows the work to have started. `host` names the machine that is
  /// measured, if it is not this one.
  static Result<Recording> open(const RecordFlags& flags, const std::string& host = {});
  Recording(Recording&& other) noexcept;
  ~Recording();

  bool is_on() const { return state_ != nullptr; }

  void add(const telemetry::Tick& tick);
  /// For readings that only go with the work.
  void add_background(const telemetry::Tick& tick);
  /// The work counts as started if readings still come after this long.
  void begin_after(Seconds delay);

  /// Its times are the run's own instants.
  void add(const lab::Job& job, const lab::Run& run);
  // These lasted from `started` until now.
  void add(const lab::Job& job, const lab::Sweep& sweep, Instant started);
  void add(std::span<const lab::NamedJob> jobs, const lab::KernelComparison& comparison,
           Instant started);

  void add(const Command& command, Exit exit, const lab::Usage& usage);
  void add(const lab::Roofline& roofs);

  /// Closes the file, as destruction does too. A failure to write has been
  /// printed when it happened; it turns ExitCode::done into ExitCode::bad_input.
  ExitCode finish(ExitCode code = ExitCode::done);

 private:
  struct State;
  explicit Recording(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace wattlab::app
