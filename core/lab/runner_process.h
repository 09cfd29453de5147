#pragma once

#include <functional>
#include <map>
#include <stop_token>

#include "core/base/process.h"
#include "core/record/job.h"
#include "core/record/run.h"

namespace wattlab::lab {

inline constexpr Seconds compile_timeout{300};
inline constexpr std::size_t max_printed_bytes = std::size_t{1} << 20;

/// Both are optional, and both are called on the worker's thread.
struct JobEvents {
  std::function<void(Progress)> progress;
  /// The answer is in and measuring is still to come.
  std::function<void(const Run&)> checked;
};

/// Waits for a job.
using Perform = std::function<Run(const Job&, const JobEvents&, const std::stop_token&)>;

/// Gives a run what its job says of it, and its times.
void label(Run& run, const Job& job, Instant started);

/// The parent's side of a runner. It starts one when needed and keeps it warm.
class RunnerProcess {
 public:
  explicit RunnerProcess(Command command) : command_(std::move(command)) {}

  /// Always gives a run: a crash, a timeout or a stop request is its status, and costs the process.
  Run perform(const Job& job, const JobEvents& events, const std::stop_token& stop);

 private:
  Status start_if_needed();
  void retire_if_stale(const Job& job);

  Command command_;
  std::optional<Child> child_;
  /// The hashes of the libraries that the runner has been told to load, by path.
  std::map<std::string, std::string> libraries_;
};

}  // namespace wattlab::lab
