#pragma once

#include "core/language/program.h"
#include "core/record/job.h"
#include "core/record/run.h"

namespace wattlab::lab {

struct ExecutionEvents;

/// A job's launches on `cpu`, made under the debugger.
class Debugging {
 public:
  /// `specs` are those of the request's arguments.
  Debugging(const Job& job, SourceProgram& program, Backend& backend, const CompileRequest& request,
            std::span<const ValueSpec> specs, const ExecutionEvents& events, Run& run)
      : job_(job),
        program_(program),
        backend_(backend),
        request_(request),
        specs_(specs),
        events_(events),
        run_(run) {}

  /// Launches as the request's `debug` says. If they stop, the run gets that state and this gives
  /// true, or fails with the fault.
  Result<bool> run_to_stop();
  /// Launches again, to give the run the state at a fault. `seen` is what the launch that faulted
  /// could tell, if anything. Gives the fault that the state belongs to.
  Failure stop_at(Failure fault, const std::shared_ptr<const StoppedWarp>& seen, bool sanitize);

 private:
  struct Replay;

  Result<Replay> launch(DebugRequest debug, bool sanitize);
  /// As `launch`, but it goes back for the state at a moment that had passed.
  Result<Replay> replay(const DebugRequest& debug, bool sanitize);
  Status keep(const Replay& stop);

  const Job& job_;
  SourceProgram& program_;
  Backend& backend_;
  const CompileRequest& request_;
  std::span<const ValueSpec> specs_;
  const ExecutionEvents& events_;
  Run& run_;
};

}  // namespace wattlab::lab
