#include "core/lab/study/ranking.h"

#include <algorithm>

#include "core/record/verdict.h"

namespace wattlab::lab {
namespace {

void find_ties(Standings& standings, std::span<const Run> runs,
               std::optional<Ratio> (*ratio_of)(const Run&, const Run&)) {
  for (std::size_t place = 1; place < standings.order.size(); ++place) {
    const auto ratio = ratio_of(runs[standings.order.front()], runs[standings.order[place]]);
    if (!ratio || !is_clear(*ratio)) standings.ties.push_back(standings.order[place]);
  }
}

}  // namespace

Ranking rank(std::span<const Run> runs) {
  const auto reference = std::ranges::min_element(runs, {}, [](const Run& run) {
    return std::pair(figures_of(run) == nullptr, run.report.untuned);
  });
  const auto joules = [&](std::size_t i) {
    const std::optional<Energy>& energy = runs[i].measurement->energy;
    return energy ? std::optional(energy->per_launch) : std::nullopt;
  };
  Ranking ranking;
  std::vector<std::size_t>& by_time = ranking.time.order;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (why_not_comparable(*reference, runs[i]).empty()) by_time.push_back(i);
  }
  std::ranges::sort(by_time, {}, [&](std::size_t i) {
    return std::tuple(runs[i].measurement->time.median, joules(i).value_or(Joules()), i);
  });
  for (const std::size_t i : by_time) {
    if (!joules(i)) continue;
    ranking.energy.order.push_back(i);
    if (ranking.front.empty() || *joules(i) < *joules(ranking.front.back()))
      ranking.front.push_back(i);
  }
  std::ranges::sort(ranking.energy.order, {}, [&](std::size_t i) {
    return std::tuple(*joules(i), runs[i].measurement->time.median, i);
  });
  find_ties(ranking.time, runs, time_ratio);
  find_ties(ranking.energy, runs, energy_ratio);
  return ranking;
}

}  // namespace wattlab::lab
