#include "core/telemetry/time_base.h"

#include <fmt/format.h>

#include <algorithm>

namespace wattlab::telemetry {

std::optional<Absence> TimeBase::advance(Instant now, Timestamp wall) {
  constexpr Seconds tolerance(0.5);
  const Seconds step = (wall - last_wall_) - Seconds(now - anchor_);
  anchor_time_ = at(now);
  anchor_ = now;
  last_wall_ = wall;
  if (std::chrono::abs(step) < tolerance) return std::nullopt;

  anchor_time_ = std::max(anchor_time_, wall);
  if (step < Seconds(0)) {
    return Absence{fmt::format("the clock was set back by {}", wattlab::to_string(-step))};
  }
  return Absence{fmt::format("the machine was suspended, or its clock set forward, for {}",
                             wattlab::to_string(step))};
}

}  // namespace wattlab::telemetry
