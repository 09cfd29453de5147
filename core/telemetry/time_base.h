#pragma once

#include <optional>

#include "core/telemetry/device.h"

namespace wattlab::telemetry {

/// Turns instants into timestamps that follow the wall clock forwards but never back.
class TimeBase {
 public:
  TimeBase(Instant now, Timestamp wall) : anchor_(now), anchor_time_(wall), last_wall_(wall) {}

  Timestamp at(Instant instant) const { return anchor_time_ + Seconds(instant - anchor_); }

  /// Says so if the clocks have parted since the last call. On Linux the steady clock stands still
  /// during a suspend, which therefore looks like a step forwards.
  std::optional<Absence> advance(Instant now, Timestamp wall);

 private:
  Instant anchor_;
  Timestamp anchor_time_;
  Timestamp last_wall_;
};

}  // namespace wattlab::telemetry
