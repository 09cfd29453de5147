#include "core/lab/study/energy_total.h"

#include <algorithm>

#include "core/measure/sensor_caveats.h"

namespace wattlab::lab {

void EnergyTotal::count(Sum& sum, Instant from, Instant to, Joules energy, Seconds doubt) const {
  constexpr Seconds peak_window{0.09};
  if (!start_) return;
  const Seconds length = to - from;
  const Seconds inside = std::min(to, end_.value_or(to)) - std::max(from, *start_);
  if (inside <= Seconds(0)) return;
  const double share = inside / length;
  // Much of the last batch may come after the end, when the device was at rest again.
  const Joules at_rest = resting_time_ > Seconds(0) && to > end_.value_or(to)
                             ? resting_energy_ * ((length - inside) / resting_time_)
                             : energy;
  sum.energy += std::max(energy * share, energy - at_rest);
  sum.lowest = std::min(sum.lowest.value_or(energy / length), energy / length);
  // The load changes in a piece at either end, so its energy may lie on either side.
  if (share < 1) {
    const Joules outside = std::min(energy * (1 - share), at_rest * 2);
    sum.error += std::min(outside + energy * (doubt / length), energy);
  }
  sum.covered += inside;
  ++sum.pieces;
  sum.recent_energy += energy;
  sum.recent_time += length;
  if (sum.recent_time < peak_window) return;
  sum.peak = std::max(sum.peak, sum.recent_energy / sum.recent_time);
  sum.recent_energy = {};
  sum.recent_time = {};
}

void EnergyTotal::count_edge(const Edge& edge) {
  const Joules gained = edge.energy - mark_->energy;
  if (!start_ && sensor_.batch_period && (seen_edge_ || last_->counted)) {
    resting_energy_ += gained;
    resting_time_ += edge.time - mark_->time;
  }
  count(by_counter_, mark_->time, edge.time, gained, mark_->doubt + edge.doubt);
  mark_ = edge;
  seen_edge_ = true;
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
    mark_ = {reading.counted.value_or(reading.answered), sensor_.update_period.value_or(Seconds(0)),
             *reading.energy};
  } else if (const std::optional<Edge> edge = find_edge(*last_, reading, sensor_)) {
    count_edge(*edge);
  }
  last_ = reading;
}

bool EnergyTotal::has_caught_up_with(Instant time) const {
  if (!last_ || (sensor_.has_energy && !(seen_edge_ && mark_ && mark_->time >= time))) return false;
  return !sensor_.has_power || !end_ || after(last_->answered, -power_delay()) >= time;
}

std::optional<EnergyUse> EnergyTotal::use_of(const Sum& sum, EnergyMethod method) const {
  const Seconds length = *end_ - *start_;
  // Only a stamped counter has pieces without energy, and it means them.
  const bool is_empty = sum.energy <= Joules(0) && method == EnergyMethod::integrated_power;
  if (is_empty || sum.pieces == 0 || sum.covered < 0.9 * length) return std::nullopt;
  const Watts mean = sum.energy / sum.covered;
  EnergyUse use{sum.energy, sum.error, mean, std::max(sum.peak, mean), method, sum.pieces};
  use.error += use.peak_power * std::max(length - sum.covered, Seconds(0));
  if (method == EnergyMethod::integrated_power) {
    use.updates = static_cast<int>(length / sensor_.update_period.value_or(power_delay()));
    use.error += use.peak_power * power_delay();
  }
  const bool has_enough = sensor_.batch_period || use.updates >= least_updates;
  return has_enough && use.error <= use.energy / 2 ? std::optional(use) : std::nullopt;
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

std::optional<Caveat> EnergyTotal::disagreement() const {
  const std::optional<EnergyUse> counted = use();
  if (!counted || counted->method != EnergyMethod::counter_edges) return std::nullopt;
  const Seconds length = *end_ - *start_;
  if (!by_power_.lowest || by_power_.covered < 0.9 * length) return std::nullopt;
  // The readings lag, which matters only as far as the load changed.
  const Watts swing = std::max(by_power_.peak - *by_power_.lowest, Watts(0));
  return check_agreement(by_power_.energy / by_power_.covered, counted->mean_power,
                         (counted->error + swing * power_delay()) / length);
}

}  // namespace wattlab::lab
