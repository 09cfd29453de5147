#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/telemetry/history/series.h"

namespace wattlab::telemetry {

enum class BandId : std::uint64_t {};

/// A labelled stretch of time, such as a run.
struct Band {
  BandId id{};
  std::string label;
  Timestamp begin;
  /// Empty while it lasts.
  std::optional<Timestamp> end;
  bool succeeded = true;
};

/// One sample of one device. An empty reading is a gap.
struct Row {
  Timestamp time;
  Reading reading;
};

/// The oldest samples go when either is passed.
struct HistoryLimits {
  Seconds age = std::chrono::hours(24);
  std::size_t bytes = 180'000'000;
  /// Of all devices together, beside `bytes`. Each takes 32 bytes.
  std::size_t process_spans = 1'000'000;
};

/// What charts draw: the readings of any number of devices over time, from any number of sources.
/// A sampler, a remote machine, an imported log and a saved session all just record ticks. Devices
/// are named by DeviceInfo::key(). Any thread may call anything.
class History {
 public:
  explicit History(HistoryLimits limits = {});
  ~History();

  /// Each device's samples must come in order of time; one that does not is dropped.
  void record(const Tick& tick);
  /// Many samples of one device at once. `latest` becomes its report.
  void record(const DeviceReport& latest, std::span<const Row> rows);
  /// Of a device that has been recorded, in order of time.
  void record(const std::string& device, std::span<const ProcessSpan> processes);

  BandId begin_band(std::string label, Timestamp time);
  void end_band(BandId id, Timestamp time, bool succeeded);
  void rename_band(BandId id, std::string label);
  std::optional<Band> band(BandId id) const;
  /// Those that touch `range`, in the order in which they were begun.
  std::vector<Band> bands(TimeRange range) const;

  /// The latest report of each, in the order of listing.
  std::vector<DeviceReport> devices() const;
  /// The latest hundred, oldest first.
  std::vector<Notice> notices() const;
  /// From the first sample to the last.
  std::optional<TimeRange> extent() const;
  /// Add to a timestamp for what the wall clock now would call it.
  Seconds wall_offset() const;
  std::size_t bytes() const;

  bool has(const std::string& device, Metric metric) const;
  /// At most about one point for each of `columns`, and one beyond each end. Every extreme is kept.
  std::vector<TracePoint> trace(const std::string& device, Metric metric, TimeRange range,
                                int columns) const;
  /// Takes the metric as straight between samples, and leaves out gaps.
  std::optional<Summary> summarize(const std::string& device, Metric metric, TimeRange range) const;
  /// Since the first sample, even if that has been dropped. Empty without two readings of power.
  std::optional<Joules> energy(const std::string& device) const;
  /// The `most` busiest in `range`, in that order, with their shares over `columns`.
  std::vector<ProcessSummary> processes(const std::string& device, TimeRange range, int columns,
                                        std::size_t most) const;
  std::vector<ProcessSpan> process_spans(const std::string& device) const;
  /// The nearest sample; nothing in a gap.
  Reading reading_at(const std::string& device, Timestamp time) const;
  /// Gives every sample in order, some at a time, and holds up nobody while `take` runs.
  void read(const std::string& device, const std::function<void(std::span<const Row>)>& take) const;

  /// Calls `changed` after each change, on the thread that made it, until the returned handle is
  /// dropped. `changed` must not change the history.
  [[nodiscard]] std::shared_ptr<void> watch(std::function<void()> changed);
  /// The same, with each tick that is recorded.
  [[nodiscard]] std::shared_ptr<void> tap(std::function<void(const Tick&)> recorded);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace wattlab::telemetry
