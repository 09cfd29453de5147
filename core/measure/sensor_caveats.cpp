#include "core/measure/sensor_caveats.h"

#include <fmt/ranges.h>

#include <cmath>

namespace wattlab::lab {

std::optional<Caveat> check_agreement(Watts by_readings, Watts by_counter, Watts doubt) {
  constexpr double tolerated = 0.1;
  if (by_counter <= Watts(0)) return std::nullopt;
  const double gap = by_readings / by_counter - 1;
  if (std::abs(gap) <= std::max(tolerated, doubt / by_counter)) return std::nullopt;
  return Caveat{
      CaveatKind::sensors_disagree,
      fmt::format("the power reading ({}) is {:.0f}% {} the energy counter ({}), which is the one "
                  "used; one of them is wrong",
                  to_string(by_readings), 100 * std::abs(gap), gap > 0 ? "above" : "below",
                  to_string(by_counter))};
}

std::optional<Caveat> check_throttling(telemetry::Throttle throttle) {
  if (!throttle.any()) return std::nullopt;
  return Caveat{CaveatKind::throttled,
                fmt::format("the device was throttled: {}", fmt::join(throttle.names(), ", "))};
}

}  // namespace wattlab::lab
