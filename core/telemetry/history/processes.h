#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/telemetry/history/series.h"

namespace wattlab::telemetry {

/// Turns one device's reports, at any rate, into a span for each process about once a second.
class ProcessSampler {
 public:
  std::vector<ProcessSpan> take(const DeviceReport& report, bool follows_gap);

 private:
  std::optional<Timestamp> listed_;
};

/// One device's processes over time, in little memory.
class ProcessTrack {
 public:
  /// They must come in order of their ends; one that does not is dropped.
  void append(const ProcessSpan& span);
  void drop_before(Timestamp time);
  void drop_oldest() { rows_.pop_front(); }
  std::size_t size() const { return rows_.size(); }

  std::vector<ProcessSpan> spans() const;
  /// As History::processes.
  std::vector<ProcessSummary> summarize(TimeRange range, int columns, std::size_t most) const;

 private:
  /// NaN where a figure is absent.
  struct Row {
    Timestamp end;
    double memory_bytes;
    float seconds;
    float share;
    int pid;
    std::uint32_t name;
  };
  ProcessSpan span_of(const Row& row) const;

  std::deque<Row> rows_;
  std::vector<std::string> names_;
  std::map<std::string, std::uint32_t> name_numbers_;
};

}  // namespace wattlab::telemetry
