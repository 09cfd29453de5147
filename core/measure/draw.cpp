#include "core/measure/draw.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace wattlab::lab {
namespace {

/// A difference across a failed read or a reset means nothing.
std::vector<Edge> longest_unbroken_edges(std::span<const SensorReading> readings,
                                         const telemetry::ProbeInfo& sensor) {
  std::vector<Edge> longest;
  std::vector<Edge> current;
  const auto close = [&] {
    if (current.size() > longest.size()) longest.swap(current);
    current.clear();
  };
  for (std::size_t i = 1; i < readings.size(); ++i) {
    if (!readings[i].energy || readings[i].energy < readings[i - 1].energy) close();
    if (const auto edge = find_edge(readings[i - 1], readings[i], sensor)) current.push_back(*edge);
  }
  close();
  return longest;
}

Draw draw_between(const std::vector<Edge>& edges, std::size_t first, std::size_t last) {
  const Edge& from = edges[first];
  const Edge& to = edges[last];
  const Seconds length = to.time - from.time;
  const Watts power = (to.energy - from.energy) / length;
  return {power, power * ((from.doubt + to.doubt) / length), from.time, to.time,
          static_cast<int>(last - first + 1)};
}

/// Each reading stands until the next.
std::optional<Watts> mean_power(std::span<const SensorReading> readings) {
  Joules energy;
  Seconds time{};
  for (std::size_t i = 1; i < readings.size(); ++i) {
    if (!readings[i - 1].power) continue;
    const Seconds step = readings[i].answered - readings[i - 1].answered;
    energy += *readings[i - 1].power * step;
    time += step;
  }
  return time > Seconds(0) ? std::optional(energy / time) : std::nullopt;
}

/// Three standard errors of the mean, from parts that are long enough to be nearly independent.
Watts noise_of_mean(std::span<const SensorReading> readings, Watts mean, int updates) {
  const auto parts = static_cast<std::size_t>(std::clamp(updates, 2, 10));
  double squares = 0;
  for (std::size_t i = 0; i < parts; ++i) {
    const std::size_t begin = i * (readings.size() - 1) / parts;
    const std::size_t end = (i + 1) * (readings.size() - 1) / parts + 1;
    const Watts part = mean_power(readings.subspan(begin, end - begin)).value_or(mean);
    squares += std::pow((part - mean).value, 2);
  }
  return Watts(3 * std::sqrt(squares / static_cast<double>(parts * (parts - 1))));
}

double launches_at(std::span<const LaunchMark> marks, Instant time) {
  const auto next = std::ranges::upper_bound(marks, time, {}, &LaunchMark::time);
  if (next == marks.begin()) return marks.front().launches;
  if (next == marks.end()) return marks.back().launches;
  const LaunchMark& last = next[-1];
  return std::lerp(last.launches, next->launches,
                   Seconds(time - last.time) / Seconds(next->time - last.time));
}

/// A chip draws more as it warms, which a short window cannot see. On an H200, windows of one
/// second lie up to 2.5% from the mean of a long run.
double drift_allowance(Seconds window) {
  constexpr double in_one_second = 0.025;
  return in_one_second / std::sqrt(std::max(window.count(), 1.0));
}

}  // namespace

std::span<const SensorReading> between(std::span<const SensorReading> readings, Instant from,
                                       Instant to) {
  const auto begin = std::ranges::lower_bound(readings, from, {}, &SensorReading::asked);
  const auto end = std::ranges::upper_bound(readings, to, {}, &SensorReading::answered);
  return {begin, std::max(begin, end)};
}

std::optional<Draw> draw_from_counter(std::span<const SensorReading> readings,
                                      const telemetry::ProbeInfo& sensor) {
  const std::vector<Edge> edges = longest_unbroken_edges(readings, sensor);
  if (edges.size() < 2 || edges.front().time >= edges.back().time) return std::nullopt;
  // A poll that was held up places its edge badly; then the next edge inward does better.
  const std::size_t spare = edges.size() >= least_updates + 2 ? 1 : 0;
  Draw best = draw_between(edges, 0, edges.size() - 1);
  for (std::size_t first = 0; first <= spare; ++first) {
    for (std::size_t last = edges.size() - 1 - spare; last < edges.size(); ++last) {
      const Draw draw = draw_between(edges, first, last);
      if (draw.error / draw.power < best.error / best.power) best = draw;
    }
  }
  return best;
}

std::optional<Draw> draw_from_power(std::span<const SensorReading> readings,
                                    const telemetry::ProbeInfo& sensor) {
  const std::optional<Watts> mean = mean_power(readings);
  if (!mean || *mean <= Watts(0)) return std::nullopt;
  Draw draw{.power = *mean,
            .from = readings.front().answered,
            .to = readings.back().answered,
            .method = EnergyMethod::integrated_power};
  // A steady load can give the same value twice, so changes alone would count too few.
  const Seconds period = std::max(sensor.update_period.value_or(power_lag(sensor) / 2), poll_pause);
  draw.updates = 1 + static_cast<int>(draw.length() / period);
  draw.error = noise_of_mean(readings, *mean, draw.updates);
  return draw;
}

std::optional<LaunchCost> cost_of_launch(const Draw& draw, std::span<const LaunchMark> marks) {
  const double launches = launches_at(marks, draw.to) - launches_at(marks, draw.from);
  if (launches <= 0) return std::nullopt;
  const Seconds time = draw.length() / launches;
  return LaunchCost{draw.power * time,
                    (draw.error + draw.power * drift_allowance(draw.length())) * time, time};
}

}  // namespace wattlab::lab
