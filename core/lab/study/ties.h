#pragma once

#include "core/lab/study/sweep.h"

namespace wattlab::lab {

/// Whether a point's interval of time reaches the fastest one's. Without an interval, from too few
/// samples, nothing tells them apart.
inline bool ties_in_time(const PointFigures& point, const PointFigures& fastest) {
  return !point.time_error || !fastest.time_error ||
         point.time * (1 - *point.time_error) <= fastest.time * (1 + *fastest.time_error);
}

/// The same for energy.
inline bool ties_in_energy(const PointFigures& point, const PointFigures& thriftiest) {
  return !point.energy || !thriftiest.energy ||
         point.energy->value - point.energy_error.value <=
             thriftiest.energy->value + thriftiest.energy_error.value;
}

}  // namespace wattlab::lab
