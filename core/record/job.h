#pragma once

#include <optional>
#include <string>

#include "core/kernel/kernel.h"
#include "core/record/experiment.h"
#include "core/record/measurement.h"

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
  /// Only tell the entries and variables, and pack the Lua streams as outputs.
  describe,
};

inline constexpr Seconds default_launch_timeout{20};

enum class FileRole {
  experiment,
  source,
  /// A header, weights, or a file of a model's package.
  part,
  /// An input or an expectation.
  data,
  script,
  library,
  /// A reference, or a file that it reads. It stays on this machine.
  reference,
};

/// A file that a job reads, or would if it were there.
struct JobFile {
  std::string path;
  FileRole role = FileRole::data;
  /// Of its contents. Empty if it is missing.
  std::string hash;
  /// While the file's own stays equal to this, it need not be hashed again.
  std::string stamp;
};

struct Job {
  Task task = Task::run;
  Experiment experiment;
  /// The source as it is run: an editor's text, or the file's when the job was resolved.
  std::optional<std::string> text;
  /// Sorted by path. Empty until the job is resolved.
  std::vector<JobFile> files;
  /// Empty for the best one present.
  std::string device;
  /// The experiment's `[mlir]` table is added to these by the runner.
  CompileOptions options;
  /// Empty to stop after the first launch.
  std::optional<MeasureOptions> measure = MeasureOptions{};
  /// Whether the outputs' elements come back, and not only their summaries.
  bool keep_outputs = false;
  /// Whether a small run on `cpu` is sanitized even without `options.sanitize`.
  bool sanitize_if_small = true;

  bool only_reads() const { return task == Task::check || task == Task::generate_ptx; }
  Seconds launch_timeout() const {
    return experiment.timeout ? Seconds(*experiment.timeout) : default_launch_timeout;
  }
};

enum class Stage { queued, compiling, launching, checking, measuring, reference };

struct Progress {
  Stage stage = Stage::queued;
  /// Of the stage, where it is known.
  std::optional<double> fraction;
};

}  // namespace wattlab::lab
