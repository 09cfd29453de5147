#pragma once

#include <algorithm>

#include "core/telemetry/device.h"

namespace wattlab::telemetry {

struct TimeRange {
  Timestamp begin;
  Timestamp end;

  Seconds length() const { return end - begin; }
  bool operator==(const TimeRange&) const = default;
};

/// One sample, or all those that fall in one column of a chart.
struct TracePoint {
  /// In columns from the start of the range.
  float x;
  float low;
  float high;
  /// No gap lies between the point before and this one.
  bool joined;
};

/// What a process used of a device from one listing to the next.
struct ProcessSpan {
  TimeRange time;
  ProcessUse use;
};

/// What a process used of a device within a range.
struct ProcessSummary {
  int pid = 0;
  std::string name;
  /// From when it was first listed to when it was last.
  TimeRange time;
  /// The time that the whole device would have needed for its work.
  std::optional<Seconds> busy;
  std::optional<std::uint64_t> peak_memory_bytes;
  /// In percent.
  std::vector<TracePoint> shares;
};

/// A metric over the part of a range in which it was measured.
struct Summary {
  Seconds covered{};
  /// Over time in seconds: joules, for power.
  double integral = 0;
  double peak = 0;
  /// The last value less the first, summed over the stretches between gaps.
  double rise = 0;

  /// Corrects the integral of readings that are each the mean over the `window` before them. They
  /// have shown only half of the last window, and show half of the one before the start.
  void undo_averaging(Seconds window) {
    if (window <= Seconds(0) || covered < window || peak < 0) return;
    integral = std::clamp(integral + rise * window.count() / 2, 0.0, peak * covered.count());
  }
  double mean() const { return integral / covered.count(); }
};

}  // namespace wattlab::telemetry
