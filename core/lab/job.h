#pragma once

#include <optional>
#include <string>

#include "core/kernel/kernel.h"
#include "core/lab/experiment/experiment.h"
#include "core/lab/measure/measurement.h"

namespace wattlab::lab {

enum class Task {
  /// Parse and validate.
  check,
  /// Compile, launch once, check and measure.
  run,
  /// Run the tests of a Lua program's fragments.
  test,
  generate_ptx,
  /// Start the device's runner, and let it do now what would slow its first job.
  warm_up,
};

inline constexpr Seconds default_launch_timeout{20};

struct Job {
  Task task = Task::run;
  Experiment experiment;
  /// An editor's text, in place of the source file's.
  std::optional<std::string> text;
  /// Empty for the best one present.
  std::string device;
  /// The experiment's `[mlir]` table is added to these by the runner.
  CompileOptions options;
  /// Empty to stop after the first launch.
  std::optional<MeasureOptions> measure = MeasureOptions{};
  /// Whether the outputs' elements come back, and not only their summaries.
  bool keep_outputs = false;

  Seconds launch_timeout() const {
    return experiment.timeout ? Seconds(*experiment.timeout) : default_launch_timeout;
  }
};

enum class Stage { queued, compiling, launching, checking, measuring };

struct Progress {
  Stage stage = Stage::queued;
  /// Of the stage, where it is known.
  std::optional<double> fraction;
};

}  // namespace wattlab::lab
