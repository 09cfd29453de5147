#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "app/recording.h"
#include "app/via.h"
#include "core/base/write_plan.h"

namespace wattlab::app {

struct ContextFlags {
  ViaFlags via;
  RecordFlags record;

  void declare(Flags& flags) {
    via.declare(flags);
    record.declare(flags);
  }
};

struct ContextOptions {
  /// Whether a failure to begin is printed as JSON too.
  bool json = false;
  /// The job of a sweep, which may use several machines.
  const lab::Job* sweep = nullptr;
  /// False for a command that has its own ticks, or none.
  bool records_readings = true;
  std::string sysroot;
  /// Whether Ctrl-C is the command's ordinary end, and not a death by signal.
  bool endless = false;
  /// What the command reads, and its outputs other than the session.
  WritePlan plan;
};

/// The machine that a command works on, and the session that it records.
class CommandContext {
 public:
  using Work = std::function<ExitCode(CommandContext&)>;

  /// Connects and starts recording, does the work, and closes both, after Ctrl-C too. Call it
  /// before any thread is made.
  static ExitCode visit(const ContextFlags& flags, const ContextOptions& options, const Work& work);
  /// The same, for a command that handles signals itself and has settled its `flags`.
  static ExitCode visit(const ContextFlags& flags, const ContextOptions& options,
                        const std::stop_token& stop, const Work& work);

  Via& via() { return *via_; }
  Recording& recording() { return recording_; }
  const std::stop_token& stop() const { return stop_; }

 private:
  CommandContext(std::unique_ptr<Via> via, Recording recording, std::stop_token stop)
      : via_(std::move(via)), recording_(std::move(recording)), stop_(std::move(stop)) {}

  Status record_readings(const std::string& sysroot);
  /// So that even the shortest run has a reading on each side.
  void await_tick();

  std::unique_ptr<Via> via_;
  Recording recording_;
  std::stop_token stop_;
  std::mutex mutex_;
  std::condition_variable_any ticked_;
  std::uint64_t ticks_ = 0;
  std::unique_ptr<Sampling> sampling_;
};

/// Asks now, while Ctrl-C still ends the program, whether the session may replace a file.
Result<ContextFlags> with_overwrite_settled(ContextFlags flags, WritePlan plan);

}  // namespace wattlab::app
