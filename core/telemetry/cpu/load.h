#pragma once

#include <algorithm>
#include <optional>

#include "core/base/units.h"

namespace wattlab::telemetry {

/// Utilization from the system's counts of busy and idle ticks.
class CpuLoad {
 public:
  /// Empty until the counts have moved, and when they fall.
  std::optional<double> update(double busy, double idle, Instant now) {
    // Ticks come every 10 ms, so a shorter window would show nothing but 0 and 100.
    constexpr Seconds shortest_window(0.045);
    if (read_ && now - *read_ < shortest_window) return percent_;
    const double worked = busy - busy_;
    const double passed = worked + idle - idle_;
    // macOS repeats its last answer for up to a second once programs have asked a few times.
    constexpr Seconds longest_repeat(1.5);
    if (read_ && worked == 0 && passed == 0 && now - *read_ < longest_repeat) return percent_;
    percent_.reset();
    // Linux lets the count of I/O wait, which is part of `idle`, fall a little.
    if (read_ && worked >= 0 && passed > 0) percent_ = std::min(100 * worked / passed, 100.0);
    busy_ = busy;
    idle_ = idle;
    read_ = now;
    return percent_;
  }

 private:
  double busy_ = 0;
  double idle_ = 0;
  std::optional<Instant> read_;
  std::optional<double> percent_;
};

}  // namespace wattlab::telemetry
