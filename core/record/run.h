#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/kernel/report.h"
#include "core/kernel/signature.h"
#include "core/record/measurement.h"
#include "core/record/params.h"
#include "core/record/test_outcome.h"
#include "core/record/view.h"
#include "core/tensor/compare.h"

namespace wattlab::lab {

enum class RunStatus { ok, mismatch, error, fault, timeout, unavailable, cancelled };

enum class Sanitized {
  /// The language has no sanitizer, or nothing was launched.
  not_applicable,
  /// It was turned off, or the device is not `cpu`.
  no,
  too_large,
  yes,
};

/// The elements of an output that the kernel should have written, and did not.
struct Unwritten {
  std::size_t count = 0;
  std::size_t first = 0;
};

/// A buffer or a result after the first launch.
struct Output {
  std::string name;
  ElementType type{};
  Shape shape;
  View view = View::table;
  /// False for a buffer that the launch left as it was.
  bool written = true;
  /// The first few elements.
  std::string preview;
  std::optional<Comparison> comparison;
  Tolerance tolerance;
  std::optional<Unwritten> unwritten;
  /// The largest difference from the CPU's answer, for a run on the Neural Engine.
  std::optional<double> error_against_cpu;
  /// These two come back only if the job keeps its outputs.
  std::optional<Tensor> data;
  std::optional<Tensor> expected;
  /// The name of the reference that it was checked against, if any.
  std::string reference;
  /// Where an exact match fails only by rounding, a tolerance that passes.
  std::optional<Tolerance> would_pass_with;
  /// It differs from the CPU's answer by more than rounding explains.
  bool far_from_cpu = false;
  /// The text that each element stands for, as with a classifier's answer.
  std::vector<std::string> labels;

  bool is_wrong() const {
    return unwritten || far_from_cpu || (comparison && !comparison->matches());
  }
};

/// One of a job's several launches.
struct LaunchRecord {
  std::string entry;
  Seconds first_time{};
  /// Of this launch alone, from what the earlier ones leave.
  std::optional<Measurement> measurement;
  std::vector<Fact> facts;
};

/// All that came of a job.
struct Run {
  RunStatus status = RunStatus::ok;
  std::string source;
  std::string device;
  std::string device_name;
  std::string entry;
  Params params;
  std::vector<Signature> entries;
  std::string default_entry;
  std::optional<Seconds> compile_time;
  std::optional<Seconds> first_launch_time;
  Sanitized sanitized = Sanitized::not_applicable;
  std::optional<Measurement> measurement;
  std::vector<Output> outputs;
  /// Its diagnostics include the errors.
  Report report;
  std::vector<TestOutcome> tests;
  /// For Task::generate_ptx.
  std::string ptx;
  /// What the kernel printed in its first launch.
  std::string printed;
  /// On this machine's clock.
  Instant started;
  Instant finished;
  std::string variant;
  /// Empty if there is only one.
  std::vector<LaunchRecord> launches;
  std::vector<VariableDeclaration> variables;
  /// What the source itself asks to have tried, as Triton's `autotune` does.
  std::vector<Params> configurations;

  /// Sets the status from the failure's kind and keeps its diagnostics.
  void fail(Failure failure);
  /// Whether any output had an expectation.
  bool was_checked() const;
  /// The value of the report's fact with that key.
  std::optional<double> fact(std::string_view key) const;
};

/// A run that holds nothing but why there is no more.
Run failed_run(Failure failure);
/// The run without what a session does not keep: tensors, listings, the profile and printed text.
Run without_bulk(Run run);

}  // namespace wattlab::lab
