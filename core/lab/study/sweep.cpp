#include "core/lab/study/sweep.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/base/text.h"
#include "core/lab/measure/describe.h"
#include "core/lab/study/sweep_state.h"

namespace wattlab::lab {
namespace {

Result<std::size_t> count_combinations(const Experiment& experiment) {
  if (experiment.sweep.empty()) {
    return fail(experiment.location(),
                "there is nothing to sweep; give the experiment a [sweep] table with a list of "
                "values for a parameter");
  }
  std::size_t count = 1;
  for (const SweepAxis& axis : experiment.sweep) {
    count *= axis.values.size();
    if (count > max_sweep_points) {
      return fail(experiment.location(), "the sweep has more than {} combinations",
                  max_sweep_points);
    }
  }
  return count;
}

Result<bool> meets_constraints(const Experiment& experiment, const Params& params) {
  for (const Expression& constraint : experiment.constraints) {
    if (to_double(TRY(evaluate(constraint, params, Division::truncating))) == 0) return false;
  }
  return true;
}

void overlay(Params& params, const Params& swept) {
  for (const auto& [name, value] : swept) params[name] = value;
}

SweepPoint point_of(const Params& swept, const Run& run) {
  SweepPoint point{swept, run.status, run.was_checked()};
  if (run.status != RunStatus::ok || !run.measurement) {
    point.remark = complaint_of(run);
    return point;
  }
  const Measurement& measured = *run.measurement;
  point.figures = {measured.time.median, measured.time.relative_error(), measured.time.samples};
  if (measured.energy) {
    point.figures->energy = measured.energy->per_launch;
    point.figures->energy_error = measured.energy->error;
  }
  for (const auto& [kind, text] : measured.caveats) {
    if (kind != CaveatKind::inputs_change)
      point.remark += (point.remark.empty() ? "" : "; ") + text;
  }
  return point;
}

/// A state of the user's choosing must work. Without the one in the cache, the sweep only loses
/// its means to resume.
Result<std::optional<SweepState>> open_state(const Job& job, const SweepOptions& options,
                                             std::span<const Params> plan, Sweep& sweep) {
  const std::string identity = identity_of(job, sweep.device, plan);
  const bool chosen = !options.state.empty();
  auto state = (chosen ? Result<fs::path>(options.state) : cache_file("sweeps", identity, ".jsonl"))
                   .and_then([&](const fs::path& path) {
                     return SweepState::open(path, identity, plan, options.fresh);
                   });
  if (state) return std::move(*state);
  if (chosen) return Failed(std::move(state.error()));
  sweep.warnings.push_back({state.error().diagnostics.front().location, Severity::warning,
                            "this sweep cannot be resumed: " + state.error().message()});
  return std::nullopt;
}

/// What a sweep keeps of a run.
struct Outcome {
  SweepPoint point;
  std::string no_energy;
  /// Why the sweep cannot go on.
  std::optional<Failure> ending;
};

Outcome try_point(Job job, const Params& swept, const RunJob& run_job) {
  overlay(job.experiment.params, swept);
  const Run run = run_job(job);
  Outcome outcome{point_of(swept, run)};
  if (run.status == RunStatus::cancelled || run.status == RunStatus::unavailable) {
    outcome.ending = failure_of(run);
  }
  if (run.measurement && !run.measurement->energy) {
    outcome.no_energy = run.measurement->no_energy.reason;
  }
  return outcome;
}

/// Tries points on several threads, and gives their outcomes in the order of the plan.
class Lanes {
 public:
  using Try = std::function<Outcome(std::size_t index)>;

  Lanes(int count, std::size_t first, std::size_t end, Try attempt)
      : attempt_(std::move(attempt)), next_(first), end_(end) {
    for (int i = 0; count > 1 && i < count; ++i) {
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
  }

  Outcome take(std::size_t index) {
    if (threads_.empty()) return attempt_(index);
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return outcomes_.contains(index); });
    return std::move(outcomes_.extract(index).mapped());
  }

 private:
  void work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (next_ < end_ && !stop.stop_requested()) {
      const std::size_t index = next_++;
      lock.unlock();
      Outcome outcome = attempt_(index);
      lock.lock();
      if (outcome.ending) end_ = 0;
      outcomes_.emplace(index, std::move(outcome));
      arrived_.notify_one();
    }
  }

  const Try attempt_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::size_t next_;
  std::size_t end_;
  std::map<std::size_t, Outcome> outcomes_;
  std::vector<std::jthread> threads_;
};

}  // namespace

Ranking rank(std::span<const SweepPoint> points) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (points[i].figures) order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::tuple(points[i].figures->time, points[i].figures->energy.value_or(Joules()), i);
  });
  Ranking ranking;
  if (!order.empty()) ranking.fastest = order.front();
  for (const std::size_t i : order) {
    const std::optional<Joules>& energy = points[i].figures->energy;
    if (!energy || (ranking.thriftiest && energy >= points[*ranking.thriftiest].figures->energy)) {
      continue;
    }
    ranking.thriftiest = i;
    ranking.front.push_back(i);
  }
  return ranking;
}

std::string label_of(const SweepPoint& point, std::span<const SweepAxis> axes) {
  std::vector<std::string> parts;
  for (const SweepAxis& axis : axes) {
    parts.push_back(fmt::format("{}={}", axis.param, to_string(point.params.at(axis.param))));
  }
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string time_text(const PointFigures& figures) {
  return with_error(figures.time, figures.time_error);
}

std::string energy_text(const PointFigures& figures) {
  return figures.energy ? with_error(*figures.energy, figures.energy_error) : "–";
}

std::string describe_progress(std::size_t done, std::size_t planned, std::optional<Seconds> left) {
  std::string count = fmt::format("{} of {}", done, counted(planned, "point"));
  if (!left || done == planned) return count;
  const double seconds = std::ceil(left->count());
  if (seconds < 100) return fmt::format("{}, about {:.0f} s left", count, seconds);
  if (seconds < 6000) return fmt::format("{}, about {:.0f} min left", count, seconds / 60);
  return fmt::format("{}, about {:.1f} h left", count, seconds / 3600);
}

Result<std::vector<Params>> plan_sweep(const Experiment& experiment) {
  const std::size_t count = TRY(count_combinations(experiment));
  std::vector<Params> plan;
  Params all = experiment.params;
  for (std::size_t index = 0; index < count; ++index) {
    Params swept;
    std::size_t stride = count;
    for (const SweepAxis& axis : experiment.sweep) {
      stride /= axis.values.size();
      swept[axis.param] = axis.values[index / stride % axis.values.size()];
    }
    overlay(all, swept);
    if (TRY(meets_constraints(experiment, all))) plan.push_back(std::move(swept));
  }
  if (plan.empty()) {
    return fail(experiment.constraints.front().location,
                "no point of the sweep meets the constraints");
  }
  return plan;
}

Result<Sweep> run_sweep(Job job, const SweepOptions& options, const RunJob& run_job,
                        const SweepProgress& progress) {
  const std::vector<Params> plan = TRY(plan_sweep(job.experiment));
  Sweep sweep{.axes = job.experiment.sweep,
              .device = options.device ? *options.device
                                       : TRY(resolve_device(job.device, job.experiment.language)),
              .planned = plan.size(),
              .excluded = TRY(count_combinations(job.experiment)) - plan.size()};
  job = {.experiment = job.experiment,
         .text = job.text,
         .device = sweep.device.id,
         .options = {.threads = job.options.threads},
         .measure = job.measure.value_or(MeasureOptions())};
  overlay(job.experiment.params, plan.front());

  std::optional<SweepState> state = TRY(open_state(job, options, plan, sweep));
  if (state) sweep.points = state->take_points();
  sweep.resumed = sweep.points.size();
  progress(sweep, std::nullopt);

  const Instant start = Clock::now();
  Lanes lanes(options.lanes, sweep.resumed, plan.size(),
              [&](std::size_t index) { return try_point(job, plan[index], run_job); });
  while (!sweep.is_complete()) {
    Outcome outcome = lanes.take(sweep.points.size());
    if (outcome.ending && outcome.ending->kind == FailureKind::cancelled) return sweep;
    if (outcome.ending) return Failed(std::move(*outcome.ending));
    if (!outcome.no_energy.empty()) sweep.no_energy = std::move(outcome.no_energy);
    sweep.points.push_back(std::move(outcome.point));
    if (const Status kept = state ? state->append(sweep.points.back()) : Status(); !kept) {
      sweep.warnings.push_back(kept.error().diagnostics.front());
      sweep.warnings.back().severity = Severity::warning;
      state.reset();
    }
    const Seconds each = elapsed_since(start) / (sweep.points.size() - sweep.resumed);
    progress(sweep, each * (sweep.planned - sweep.points.size()));
  }
  if (state && options.state.empty()) state->remove();
  return sweep;
}

}  // namespace wattlab::lab
