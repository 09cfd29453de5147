#include "core/lab/study/energy_total.h"

#include <algorithm>

namespace wattlab::lab {

void EnergyTotal::count(Sum& sum, Instant from, Instant to, Joules energy, Seconds doubt) const {
  constexpr Seconds peak_window{0.09};
  if (!start_) return;
  const Seconds length = to - from;
  const Seconds inside = std::min(to, end_.value_or(to)) - std::max(from, *start_);
  if (inside <= Seconds(0)) return;
  const double share = inside / length;
  sum.energy += energy * share;
  // The load changes in a piece at either end, so its energy may lie on either side.
  if (share < 1) sum.error += energy * std::min(1 - share + doubt / length, 1.0);
  sum.covered += inside;
  ++sum.pieces;
  sum.recent_energy += energy;
  sum.recent_time += length;
  if (sum.recent_time < peak_window) return;
  sum.peak = std::max(sum.peak, sum.recent_energy / sum.recent_time);
  sum.recent_energy = {};
  sum.recent_time = {};
}

void EnergyTotal::add(const SensorReading& reading) {
  if (last_ && last_->power) {
    const auto spoken_of = [&](const SensorReading& r) {
      return after(r.answered, -power_delay());
    };
    count(by_power_, spoken_of(*last_), spoken_of(reading),
          *last_->power * (reading.answered - last_->answered), {});
  }
  if (!reading.energy) {
    mark_.reset();
  } else if (!mark_) {
    mark_ = {reading.answered, sensor_.update_period.value_or(Seconds(0)), *reading.energy};
  } else if (const std::optional<Edge> edge = find_edge(*last_, reading, sensor_)) {
    count(by_counter_, mark_->time, edge->time, edge->energy - mark_->energy,
          mark_->doubt + edge->doubt);
    mark_ = edge;
    seen_edge_ = true;
  }
  last_ = reading;
}

bool EnergyTotal::has_caught_up_with(Instant time) const {
  if (sensor_.has_energy) return seen_edge_ && mark_ && mark_->time >= time;
  return last_ && (!end_ || after(last_->answered, -power_delay()) >= time);
}

std::optional<EnergyUse> EnergyTotal::use_of(const Sum& sum, EnergyMethod method) const {
  const Seconds length = *end_ - *start_;
  if (sum.energy <= Joules(0) || sum.covered < 0.9 * length) return std::nullopt;
  const Watts mean = sum.energy / sum.covered;
  EnergyUse use{sum.energy, sum.error, mean, std::max(sum.peak, mean), method, sum.pieces};
  use.error += use.peak_power * std::max(length - sum.covered, Seconds(0));
  if (method == EnergyMethod::integrated_power) {
    use.updates = static_cast<int>(length / sensor_.update_period.value_or(power_delay()));
    use.error += use.peak_power * power_delay();
  }
  return use.updates >= least_updates && use.error < use.energy / 2 ? std::optional(use)
                                                                    : std::nullopt;
}

std::optional<EnergyUse> EnergyTotal::use() const {
  if (!start_ || !end_) return std::nullopt;
  Sum by_counter = by_counter_;
  // The counter of a part that has been switched off stands still.
  if (mark_ && mark_->time < *end_ && by_counter.pieces > 0) {
    count(by_counter, mark_->time, last_->answered, Joules(0), {});
    by_counter.error += by_counter.energy / by_counter.pieces;
  }
  if (const auto use = use_of(by_counter, EnergyMethod::counter_edges)) return use;
  return use_of(by_power_, EnergyMethod::integrated_power);
}

}  // namespace wattlab::lab
