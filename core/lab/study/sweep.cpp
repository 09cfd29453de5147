#include "core/lab/study/sweep.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/backend/devices.h"
#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "core/experiment/expression.h"
#include "core/experiment/resolve.h"
#include "core/lab/param_use.h"
#include "core/lab/study/sweep_state.h"
#include "core/record/verdict.h"

namespace wattlab::lab {
namespace {

/// Its source may list points of its own, and has not been asked yet.
bool awaits_configurations(const Experiment& experiment) {
  return experiment.language == Language::triton && experiment.configurations.empty();
}

/// What an axis sets is taken out of them. A source that lists none gives one that is empty.
Status add_configurations(Job& job, const RunJob& run_job) {
  Job question = job;
  question.task = Task::describe;
  question.options = {};
  // The arguments' sizes may name a parameter that only the sweep sets.
  for (const SweepAxis& axis : job.experiment.sweep)
    question.experiment.params.emplace(axis.param, axis.values.front());
  Run answer = run_job(question);
  if (answer.status != RunStatus::ok) return Failed(failure_of(answer));
  std::vector<Params>& all = job.experiment.configurations;
  if (answer.configurations.empty()) answer.configurations = {Params()};
  for (Params& one : answer.configurations) {
    for (const SweepAxis& axis : job.experiment.sweep) one.erase(axis.param);
    if (std::ranges::count(all, one) == 0) all.push_back(std::move(one));
  }
  return {};
}

/// The parameters of the configurations, with the values that occur, and then the sweep's own.
std::vector<SweepAxis> axes_of(const Experiment& experiment) {
  std::vector<SweepAxis> axes;
  for (const Params& one : experiment.configurations) {
    for (const auto& [name, value] : one) {
      auto axis = std::ranges::find(axes, name, &SweepAxis::param);
      if (axis == axes.end()) axis = axes.insert(axis, {name});
      if (std::ranges::count(axis->values, value) == 0) axis->values.push_back(value);
    }
  }
  for (SweepAxis& axis : axes) std::ranges::sort(axis.values);
  axes.insert(axes.end(), experiment.sweep.begin(), experiment.sweep.end());
  return axes;
}

Result<std::size_t> count_combinations(const Experiment& experiment) {
  if (axes_of(experiment).empty() && !awaits_configurations(experiment)) {
    return fail(experiment.location(),
                "there is nothing to sweep; give the experiment a [sweep] table with a list of "
                "values for a parameter");
  }
  std::size_t count = std::max<std::size_t>(experiment.configurations.size(), 1);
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
  // They may name the configurations' parameters.
  if (awaits_configurations(experiment)) return true;
  for (const Expression& constraint : experiment.constraints) {
    if (to_double(TRY(evaluate(constraint, params, Division::truncating))) == 0) return false;
  }
  return true;
}

void overlay(Params& params, const Params& swept) {
  for (const auto& [name, value] : swept) params[name] = value;
}

/// A state of the user's choosing must work. Without the one in the cache, the sweep only loses
/// its means to resume.
Result<std::optional<SweepState>> open_state(const Job& job, const SweepOptions& options,
                                             std::span<const Params> plan, Sweep& sweep) {
  const SweepIdentity identity = identity_of(job, sweep.device, plan);
  const bool chosen = !options.state.empty();
  auto state = (chosen ? Result<fs::path>(options.state) : cached_state_path(identity))
                   .and_then([&](const fs::path& path) {
                     return SweepState::open(path, identity, job, plan, options.fresh);
                   });
  if (state) return std::move(*state);
  if (chosen) return Failed(std::move(state.error()));
  sweep.warnings.push_back({state.error().diagnostics.front().location, Severity::warning,
                            "this sweep cannot be resumed: " + state.error().message()});
  return std::nullopt;
}

bool ends_the_sweep(const Run& run) {
  return run.status == RunStatus::cancelled || run.status == RunStatus::unavailable;
}

bool was_restored(const Run& point) {
  return point.measurement && point.measurement->conditions.restore_inputs;
}

Run try_point(Job job, const Params& swept, const RunJob& run_job) {
  overlay(job.experiment.params, swept);
  Run point = without_bulk(run_job(job));
  if (!add_profile(job, point, run_job)) point.status = RunStatus::cancelled;
  point.params = std::move(job.experiment.params);
  if (point.measurement) point.measurement->time.distribution = std::vector<Seconds>();
  return point;
}

/// Tries points on several threads, and gives their runs in the order of the plan.
class Lanes {
 public:
  using Try = std::function<Run(std::size_t index)>;

  Lanes(int count, std::size_t first, std::size_t end, Try attempt)
      : attempt_(std::move(attempt)), next_(first), end_(end) {
    for (int i = 0; count > 1 && i < count; ++i) {
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
  }

  Run take(std::size_t index) {
    if (threads_.empty()) return attempt_(index);
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return runs_.contains(index); });
    return std::move(runs_.extract(index).mapped());
  }

 private:
  void work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (next_ < end_ && !stop.stop_requested()) {
      const std::size_t index = next_++;
      lock.unlock();
      Run run = attempt_(index);
      lock.lock();
      if (ends_the_sweep(run)) end_ = 0;
      runs_.emplace(index, std::move(run));
      arrived_.notify_one();
    }
  }

  const Try attempt_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::size_t next_;
  std::size_t end_;
  std::map<std::size_t, Run> runs_;
  std::vector<std::jthread> threads_;
};

class Sweeper {
 public:
  Sweeper(Job job, std::span<const Params> plan, Sweep& sweep, std::optional<SweepState>& state)
      : job_(std::move(job)), plan_(plan), sweep_(sweep), state_(state) {}

  Status run(int lanes, const RunJob& run_job, const SweepProgress& progress) {
    if (state_) sweep_.points = state_->take_points();
    sweep_.resumed = sweep_.points.size();
    if (job_.measure && std::ranges::any_of(sweep_.points, was_restored)) restore_all();
    while (!TRY(try_points(lanes, run_job, progress))) {
      restore_all();
      sweep_.points.clear();
      sweep_.resumed = 0;
      if (state_) keep(state_->start_over());
    }
    return {};
  }

 private:
  void restore_all() { job_.measure.value().conditions.restore_inputs = true; }

  /// False as soon as one point is restored and another is not.
  Result<bool> try_points(int lane_count, const RunJob& run_job, const SweepProgress& progress) {
    progress(sweep_, std::nullopt);
    const Instant start = Clock::now();
    Lanes lanes(lane_count, sweep_.resumed, plan_.size(), [&, job = job_](std::size_t index) {
      return try_point(job, plan_[index], run_job);
    });
    while (!sweep_.is_complete()) {
      Run point = lanes.take(sweep_.points.size());
      if (point.status == RunStatus::cancelled) break;
      if (ends_the_sweep(point)) return Failed(failure_of(point));
      TRY(check_unchanged(job_, "sweep"));
      if (is_restored_unlike_the_rest(point)) return false;
      if (point.measurement && !point.measurement->energy) {
        sweep_.no_energy = point.measurement->no_energy.reason;
      }
      if (state_) keep(state_->append(point, sweep_.axes));
      sweep_.points.push_back(std::move(point));
      const Seconds each = elapsed_since(start) / (sweep_.points.size() - sweep_.resumed);
      progress(sweep_, each * (sweep_.planned - sweep_.points.size()));
    }
    return true;
  }

  bool is_restored_unlike_the_rest(const Run& point) const {
    if (!job_.measure || figures_of(point) == nullptr || job_.measure->conditions.restore_inputs)
      return false;
    const auto earlier = std::ranges::find_if(sweep_.points, figures_of);
    return earlier != sweep_.points.end() && was_restored(*earlier) != was_restored(point);
  }

  /// A state that cannot be written costs only the means to resume.
  void keep(const Status& written) {
    if (written) return;
    sweep_.warnings.push_back(written.error().diagnostics.front());
    sweep_.warnings.back().severity = Severity::warning;
    state_.reset();
  }

  Job job_;
  std::span<const Params> plan_;
  Sweep& sweep_;
  std::optional<SweepState>& state_;
};

}  // namespace

std::size_t Sweep::count_failures() const {
  return points.size() - std::ranges::count(points, RunStatus::ok, &Run::status);
}

Params swept_params(const Run& point, std::span<const SweepAxis> axes) {
  Params swept;
  for (const SweepAxis& axis : axes) swept[axis.param] = point.params.at(axis.param);
  return swept;
}

std::string label_of(const Run& point, std::span<const SweepAxis> axes) {
  std::vector<std::string> parts;
  for (const SweepAxis& axis : axes) {
    parts.push_back(fmt::format("{}={}", axis.param, to_string(point.params.at(axis.param))));
  }
  return fmt::format("{}", fmt::join(parts, " "));
}

std::vector<std::string> notes_on(const Sweep& sweep) {
  std::map<std::string, std::size_t> counts;
  std::size_t working = 0;
  for (const Run& point : sweep.points) {
    if (point.status != RunStatus::ok) continue;
    ++working;
    for (const std::string& note : notes_on(assess(point))) ++counts[note];
    if (was_restored(point)) ++counts["the inputs were restored before each launch"];
  }
  std::vector<std::string> notes;
  notes.reserve(counts.size());
  for (const auto& [note, count] : counts) {
    notes.push_back(count == working ? note
                                     : fmt::format("at {}, {}", counted(count, "point"), note));
  }
  if (rank(sweep.points).time.spans_sizes) {
    notes.emplace_back("the points differ in size, so they are not ranked across sizes");
  }
  std::ranges::move(describe_absences(sweep.points, "point"), std::back_inserter(notes));
  return notes;
}

std::string verdict_with_conditions(const Run& point) {
  const Assessment found = assess(point);
  std::string text = found.verdict;
  if (figures_of(point) == nullptr) return text;
  for (const std::string& word : found.conditions) text += ", " + word;
  return text;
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
    if (!experiment.configurations.empty()) {
      stride /= experiment.configurations.size();
      swept = experiment.configurations[index / stride];
    }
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

Result<Job> resolve_sweep(Job job) {
  const std::vector<Params> plan = TRY(plan_sweep(job.experiment));
  job = resolve(std::move(job), plan);
  const Experiment& experiment = job.experiment;
  for (const SweepAxis& axis : experiment.sweep) {
    if (axis.values.size() < 2 || uses_param(job, axis.param)) continue;
    return fail(
        experiment.location(),
        "sweeping {0} would change nothing{1}: it is in no source, entry, size, value, file "
        "name, define, script or reference. Write ${{{0}}} in the source, or take it out of "
        "the sweep",
        axis.param, experiment.variant.empty() ? "" : " in the variant " + experiment.variant);
  }
  return job;
}

Result<Sweep> run_sweep(Job job, const SweepOptions& options, const RunJob& run_job,
                        const SweepProgress& progress) {
  job = TRY(resolve_sweep(std::move(job)));
  const ComputeDevice device =
      options.device ? *options.device : TRY(resolve_device(job.device, job.experiment.language));
  job.device = device.id;
  if (awaits_configurations(job.experiment)) TRY(add_configurations(job, run_job));
  const std::vector<Params> plan = TRY(plan_sweep(job.experiment));
  Sweep sweep{.axes = axes_of(job.experiment),
              .device = device,
              .planned = plan.size(),
              .excluded = TRY(count_combinations(job.experiment)) - plan.size()};
  job.options = {
      .threads = job.options.threads, .sanitize = job.options.sanitize, .resources = true};
  if (job.options.sanitize && !is_cpu(job.device)) {
    return fail("sanitizing needs the cpu device");
  }
  if (job.options.sanitize) job.measure.reset();
  if (job.measure) job.measure->each_launch = false;
  job.keep_outputs = false;
  overlay(job.experiment.params, plan.front());

  std::optional<SweepState> state = TRY(open_state(job, options, plan, sweep));
  TRY(Sweeper(std::move(job), plan, sweep, state).run(options.lanes, run_job, progress));
  if (state && options.state.empty() && sweep.is_complete()) state->remove();
  return sweep;
}

}  // namespace wattlab::lab
