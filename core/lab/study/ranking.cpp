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

/// Scratch space, which is written but not checked, often follows the block's size.
auto size_of_problem(const Run& run) {
  std::vector<Shape> shapes;
  for (const Output& output : run.outputs) {
    const bool is_scratch = output.written && !output.comparison && run.was_checked();
    if (!is_scratch) shapes.push_back(output.shape);
  }
  return std::tuple(run.measurement->work.operations, run.measurement->work.bytes, shapes);
}

/// True if there are several.
bool find_sizes(Ranking& ranking, std::span<const Run> runs) {
  std::map<decltype(size_of_problem(runs[0])), std::vector<std::size_t>> sizes;
  for (const std::size_t i : ranking.time.order) {
    // A point that Wattlab 0.1 stored has only a summary, with no size.
    const bool is_summary = !runs[i].first_launch_time;
    if (!is_summary) sizes[size_of_problem(runs[i])].push_back(i);
  }
  if (sizes.size() < 2) return false;
  for (const auto& [size, order] : sizes) {
    const auto lead = order.size() > 1 ? time_ratio(runs[order[0]], runs[order[1]]) : std::nullopt;
    if (lead && is_clear(*lead)) ranking.best_of_each_size.push_back(order.front());
  }
  std::ranges::sort(ranking.best_of_each_size);
  return true;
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
  if (find_sizes(ranking, runs)) {
    ranking.time.spans_sizes = ranking.energy.spans_sizes = true;
    ranking.front.clear();
    return ranking;
  }
  find_ties(ranking.time, runs, time_ratio);
  find_ties(ranking.energy, runs, energy_ratio);
  return ranking;
}

}  // namespace wattlab::lab
