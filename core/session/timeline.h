#pragma once

#include <memory>
#include <set>

#include "core/session/session.h"
#include "core/telemetry/history/history.h"

namespace wattlab::session {

/// Draws the phases of a program that may still be running.
class PhaseBands {
 public:
  void show(const StoredProgram& program, telemetry::History& history);

 private:
  struct Shown {
    telemetry::BandId band;
    Seconds end;
  };
  /// By the span's serial number.
  std::map<std::uint64_t, Shown> shown_;
};

/// A session as charts draw it. Nothing is ever dropped from its history, however long it is.
class Timeline {
 public:
  Timeline();
  /// Runs, sweeps, comparisons, programs, their phases and notes become bands.
  explicit Timeline(const Session& session);

  /// Adds what `session` has gained since it was last given.
  void extend(const Session& session);

  const std::shared_ptr<telemetry::History>& history() const { return history_; }

 private:
  void add_bands(const Session& session);

  std::shared_ptr<telemetry::History> history_;
  std::map<std::string, std::size_t> samples_shown_;
  std::map<std::string, std::size_t> processes_shown_;
  std::set<int> runs_shown_;
  /// By start and label, since a sweep's band grows with it.
  std::map<std::pair<Timestamp, std::string>, std::optional<telemetry::BandId>> sweep_bands_;
  /// By the program's start.
  std::map<Timestamp, PhaseBands> phase_bands_;
  /// Of comparisons and notes.
  std::array<std::size_t, 2> events_shown_{};
};

/// All that a history holds. Those who draw it meanwhile are not held up.
std::vector<DeviceLog> device_logs(const telemetry::History& history);

/// Adds each device's sample to its log, which is made if need be. A sample that is late, or before
/// the log's last, is left out; a device that gave nothing has a row of NaN.
void append(std::vector<DeviceLog>& logs, const telemetry::Tick& tick);
/// Adds a row. `time` must not be before the log's last.
void append(DeviceLog& log, Timestamp time, const telemetry::Reading& reading, bool follows_gap);

/// Takes the metric as straight between samples, and leaves out gaps.
std::optional<telemetry::Summary> summarize(const DeviceLog& log, telemetry::Metric metric);

}  // namespace wattlab::session
