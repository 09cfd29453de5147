#pragma once

#include <functional>
#include <stop_token>

#include "core/base/result.h"
#include "core/record/experiment.h"
#include "core/selftest/findings.h"

namespace wattlab::selftest {

inline constexpr Seconds default_long_run{10};

struct Options {
  /// Empty for all.
  std::vector<std::string> devices;
  std::vector<Group> groups;
  /// The user's own, which come last and have no time limit.
  std::vector<lab::Experiment> experiments;
  Seconds long_run = default_long_run;
  /// What has not ended by then is stopped, and is unfinished.
  Seconds time_limit{110};
  /// Told when a check starts, by one thread at a time.
  std::function<void(const std::string& device, const std::string& title)> progress;
};

/// Checks this machine's devices. It fails only if it cannot begin.
Result<Findings> check_devices(const Options& options, const std::stop_token& stop = {});

}  // namespace wattlab::selftest
