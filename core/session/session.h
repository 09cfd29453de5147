#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/process.h"
#include "core/lab/study/kernel_comparison.h"
#include "core/lab/study/roofline.h"
#include "core/lab/study/sweep.h"
#include "core/lab/study/usage.h"
#include "core/record/findings.h"
#include "core/telemetry/history/series.h"

namespace wattlab::session {

using telemetry::TimeRange;
using telemetry::Timestamp;

/// Where a session came from. What is not known is empty.
struct Origin {
  std::string wattlab_version;
  std::string host;
  /// Such as "Linux 6.1.0 x86_64".
  std::string system;
  /// The command that recorded it, or the log that it was imported from.
  std::string description;
};

/// One device's samples, in order of time.
struct DeviceLog {
  telemetry::DeviceInfo info;
  std::vector<Timestamp> times;
  /// A value for each time, NaN where there was none. A metric that was never read has no column.
  std::map<telemetry::Metric, std::vector<double>> columns;
  /// The indices of the samples that follow a stretch of which nothing is known, ascending.
  std::vector<std::size_t> gaps;
  /// Why readings are missing, as last reported.
  std::map<telemetry::Metric, telemetry::Absence> absences;
  /// In order of their ends.
  std::vector<telemetry::ProcessSpan> processes;
};

struct StoredRun {
  /// From 1, in the order of recording.
  int number = 0;
  std::string name;
  TimeRange time;
  /// Its text is the source as it was run, except for a packaged model.
  lab::Job job;
  /// Without tensors and listings. Its instants mean nothing.
  lab::Run run;
  /// What its profile showed, the worst first.
  std::vector<ProfileFinding> findings;
};

struct StoredSweep {
  std::string name;
  TimeRange time;
  lab::Job job;
  lab::Sweep sweep;
};

struct StoredComparison {
  TimeRange time;
  /// One for each kernel.
  std::vector<lab::Job> jobs;
  lab::KernelComparison comparison;
};

/// What `wattlab exec` measured, or the phases that a program sent to the window.
struct StoredProgram {
  Command command;
  TimeRange time;
  Exit exit;
  lab::Usage usage;
  /// Wattlab did not start it, and knows only its name and its phases.
  bool only_phases = false;

  TimeRange time_of(const lab::PhaseSpan& span) const {
    return {time.begin + span.begin, time.begin + span.end};
  }
};

struct Note {
  Timestamp time;
  std::string text;
};

/// All that a `.wattlab` file holds.
struct Session {
  Origin origin;
  std::vector<DeviceLog> devices;
  std::vector<StoredRun> runs;
  std::vector<StoredSweep> sweeps;
  std::vector<StoredComparison> comparisons;
  std::vector<StoredProgram> programs;
  std::vector<lab::Roofline> roofs;
  std::vector<Note> notes;
};

/// A part of a session. By default it is the whole.
struct Selection {
  std::optional<TimeRange> range;
  /// Run numbers. Without a range, the readings are those from the first of them to the last.
  std::vector<int> runs;
};

/// This program and this machine.
Origin local_origin(std::string description);

// As a session keeps them, named after the entry or the source. The job is resolved.
StoredRun stored_run(lab::Job job, const lab::Run& run, TimeRange time);
StoredSweep stored_sweep(lab::Job job, lab::Sweep sweep, TimeRange time);
StoredComparison stored_comparison(std::span<const lab::NamedJob> jobs,
                                   lab::KernelComparison comparison, TimeRange time);

/// From the earliest sample or event to the latest.
std::optional<TimeRange> extent(const Session& session);
/// Fails if a run does not exist, or if the part holds nothing.
Result<Session> select(Session session, const Selection& selection);

}  // namespace wattlab::session
