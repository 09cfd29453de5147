#pragma once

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

/// A metric over the part of a range in which it was measured.
struct Summary {
  Seconds covered{};
  /// Over time in seconds: joules, for power.
  double integral = 0;
  double peak = 0;

  double mean() const { return integral / covered.count(); }
};

}  // namespace wattlab::telemetry
