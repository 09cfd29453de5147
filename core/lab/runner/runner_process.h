#pragma once

#include <functional>
#include <stop_token>

#include "core/base/process.h"
#include "core/lab/job.h"
#include "core/lab/run.h"

namespace wattlab::lab {

inline constexpr Seconds compile_timeout{300};
inline constexpr std::size_t max_printed_bytes = std::size_t{1} << 20;

/// Both are optional, and both are called on the worker's thread.
struct JobEvents {
  std::function<void(Progress)> progress;
  /// The answer is in and measuring is still to come.
  std::function<void(const Run&)> checked;
};

/// A run that holds nothing but why there is no more.
Run failed_run(Failure failure);

/// The parent's side of a runner. It starts one when needed and keeps it warm.
class RunnerProcess {
 public:
  explicit RunnerProcess(Command command) : command_(std::move(command)) {}

  /// Always gives a run: a crash, a timeout or a stop request is its status, and costs the process.
  Run perform(const Job& job, const JobEvents& events, const std::stop_token& stop);

 private:
  Status start_if_needed();

  Command command_;
  std::optional<Child> child_;
};

}  // namespace wattlab::lab
