#pragma once

#include <functional>

#include "core/backend/backend.h"
#include "core/record/job.h"
#include "core/record/run.h"

namespace wattlab::lab {

struct ExecutionEvents {
  std::function<void(Progress)> progress;
  /// The first launch is over. Later ones would only print the same again.
  std::function<void()> launched;
  /// The run as it stands after the first launch. Its outputs' elements are dropped afterwards.
  std::function<void(const Run&)> checked;
};

/// The one path for every kernel: front end, compile, launch once, check, measure.
Run execute(const Job& job, Backend& backend, const ExecutionEvents& events);

}  // namespace wattlab::lab
