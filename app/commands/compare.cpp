#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <random>

#include "app/command_context.h"
#include "app/commands/commands.h"
#include "app/compare_sessions.h"
#include "app/comparison_text.h"
#include "app/job_flags.h"
#include "app/measure_flags.h"
#include "app/terminal.h"
#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "core/experiment/resolve.h"
#include "core/lab/study/study_json.h"
#include "core/session/store.h"

namespace wattlab::app {
namespace {

struct CompareFlags {
  std::string first;
  std::vector<std::string> others;
  /// For A and for B.
  std::array<std::vector<std::string>, 2> assignments;
  std::string baseline;
  JobFlags job;
  MeasureFlags measure;
  ContextFlags context;
  std::optional<int> rounds;
  std::optional<double> fail_above;

  bool has_two_files() const { return others.size() == 1; }
  std::vector<std::string> files() const {
    std::vector<std::string> all = others;
    all.insert(all.begin(), first);
    return all;
  }
};

using Jobs = std::vector<lab::NamedJob>;

Result<lab::Job> make_job(const JobFlags& own, const MeasureFlags& measure,
                          const std::string& file) {
  lab::Job job = TRY(own.make_job(lab::Task::run, file));
  TRY(measure.apply(job));
  if (job.measure->energy_window && !measure.energy_window)
    job.measure->energy_window = lab::energy_window_of_a_round;
  return lab::resolve(std::move(job));
}

/// A parameter that only some variants have is set in those.
Result<Jobs> jobs_of_variants(const CompareFlags& flags) {
  const lab::Experiment experiment = TRY(lab::load_experiment(flags.first));
  if (experiment.variants.size() < 2) {
    return fail(experiment.location(),
                "there is nothing to compare it with; name another file, or give the experiment "
                "two or more [[variant]] tables");
  }
  if (!flags.job.variant.empty()) {
    return fail(
        "all variants are compared, so --variant has none to choose; --baseline chooses "
        "the one that the others are set against");
  }
  Jobs jobs;
  for (const lab::Variant& variant : experiment.variants) {
    JobFlags own = flags.job;
    own.variant = variant.name;
    std::erase_if(own.assignments, [&](std::string_view assignment) {
      const std::string_view name = trim(assignment.substr(0, assignment.find('=')));
      const auto has_it = [&](const auto& table) { return table.params.contains(name); };
      return !has_it(experiment) && !has_it(variant) &&
             std::ranges::any_of(experiment.variants, has_it);
    });
    jobs.push_back({variant.name, TRY(make_job(own, flags.measure, flags.first))});
  }
  return jobs;
}

Result<Jobs> make_jobs(const CompareFlags& flags) {
  if (!flags.has_two_files() && !(flags.assignments[0].empty() && flags.assignments[1].empty())) {
    return fail("--set-a and --set-b need two files, A and B");
  }
  if (flags.others.empty()) return jobs_of_variants(flags);
  Jobs jobs;
  for (const std::string& file : flags.files()) {
    JobFlags own = flags.job;
    std::string name = file;
    for (const std::string& assignment : flags.assignments.at(jobs.empty() ? 0 : 1)) {
      own.assignments.push_back(assignment);
      name += ' ' + assignment;
    }
    jobs.push_back({std::move(name), TRY(make_job(own, flags.measure, file))});
  }
  return jobs;
}

Result<std::size_t> find_baseline(const Jobs& jobs, const CompareFlags& flags) {
  if (flags.baseline.empty()) return 0;
  std::vector<std::string> names = flags.files();
  if (flags.others.empty()) {
    names.resize(jobs.size());
    std::ranges::transform(jobs, names.begin(), &lab::NamedJob::name);
  }
  const auto found = std::ranges::find(names, flags.baseline);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  return fail("--baseline takes one of {}, not '{}'", fmt::join(names, ", "), flags.baseline);
}

Result<lab::KernelComparison> run_rounds(CommandContext& context, Jobs jobs, std::size_t baseline,
                                         const CompareFlags& flags) {
  for (auto& [name, job] : jobs) {
    job.device = TRY(context.via().resolve(job.device, job.experiment.language)).id;
  }
  const int rounds = flags.rounds.value_or(lab::default_rounds);
  const Instant started = Clock::now();
  StatusLine status;
  lab::KernelComparison comparison = TRY(lab::compare_kernels(
      jobs, {rounds, std::random_device()(), baseline},
      [&](const lab::Job& job) { return context.via().run(job); },
      [&](const lab::KernelComparison& so_far) {
        status.show(fmt::format("Round {} of {}…", so_far.rounds + 1, rounds));
      }));
  // Of two files, one that cannot run leaves nothing to compare.
  for (const lab::ComparedKernel& kernel : comparison.kernels) {
    if (flags.has_two_files() && !kernel.run.measurement) return Failed(failure_of(kernel.run));
  }
  context.recording().add(jobs, comparison, started);
  return comparison;
}

/// The names of those that are clearly slower than the baseline, by more than the limit.
Result<std::vector<std::string>> find_too_slow(const lab::KernelComparison& comparison,
                                               Percent limit) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < comparison.kernels.size(); ++i) {
    const lab::ComparedKernel& kernel = comparison.kernels[i];
    const std::string why = comparison.why_not_compared(i);
    if (!why.empty() && comparison.all_right()) {
      return fail("--fail-above has nothing to judge: {}{}",
                  comparison.is_a_and_b() ? "" : kernel.name + ": ", why);
    }
    if (lab::is_slower_by(kernel.time_ratio, limit)) names.push_back(kernel.name);
  }
  return names;
}

ExitCode compare_at(CommandContext& context, const Jobs& jobs, std::size_t baseline,
                    const CompareFlags& flags) {
  const auto comparison = run_rounds(context, jobs, baseline, flags);
  if (context.stop().stop_requested()) return ExitCode::fault;
  if (!comparison) return report(comparison.error(), flags.job.json);
  Result<std::vector<std::string>> too_slow;
  if (flags.fail_above) too_slow = find_too_slow(*comparison, Percent(*flags.fail_above));
  if (!too_slow) return report(too_slow.error(), flags.job.json);
  if (flags.job.json) {
    auto json = public_json(*comparison);
    if (flags.fail_above) json["above_limit"] = !too_slow->empty();
    print_json(std::move(json), context.via().host());
  } else {
    const bool as_a_and_b = flags.has_two_files() && comparison->is_a_and_b();
    print_comparison(*comparison, as_a_and_b, context.via().on_host());
    for (const std::string& name : *too_slow) {
      fmt::print("✗ {} is more than {}% slower than {}\n", as_a_and_b ? "B" : name,
                 *flags.fail_above,
                 as_a_and_b ? "A" : comparison->kernels[comparison->baseline].name);
    }
  }
  return too_slow->empty() && comparison->all_right() ? ExitCode::done : ExitCode::failed;
}

Status check_flags_for_sessions(const CompareFlags& flags) {
  if (!flags.has_two_files()) return fail("sessions are compared two at a time");
  if (!flags.baseline.empty()) return fail("of two sessions, the first is the baseline");
  if (flags.context.via.given() || !flags.context.record.path.empty()) {
    return fail("comparing sessions runs nothing, so it takes neither --via nor --record");
  }
  return {};
}

ExitCode perform(const CompareFlags& flags) {
  if (std::ranges::any_of(flags.files(), session::is_session_path)) {
    const Status fit = check_flags_for_sessions(flags);
    if (!fit) return report(fit.error(), flags.job.json);
    return compare_sessions({flags.first, flags.others[0]}, flags.fail_above, flags.job.json);
  }
  const Result<Jobs> jobs = make_jobs(flags);
  const auto baseline = jobs.and_then([&](const Jobs& all) { return find_baseline(all, flags); });
  if (!baseline) return report(baseline.error(), flags.job.json);
  std::vector<lab::Job> reading(jobs->size());
  std::ranges::transform(*jobs, reading.begin(), &lab::NamedJob::job);
  return CommandContext::visit(
      flags.context, {.json = flags.job.json, .plan = plan_reading(reading)},
      [&](CommandContext& context) { return compare_at(context, *jobs, *baseline, flags); });
}

}  // namespace

Action declare_compare(Flags& flags) {
  auto chosen = std::make_shared<CompareFlags>();
  flags.required("A", chosen->first,
                 "An experiment, a bare source or a session; alone, an experiment with variants");
  flags.files("B", chosen->others, "What to compare with it");
  flags.option("--baseline", "NAME", chosen->baseline,
               "The variant or file that the others are set against; by default the first");
  flags.option("--fail-above", "PERCENT", chosen->fail_above, 0, 1e6,
               "Exit with 1 if any is clearly slower than the baseline, and by more than this");
  flags.option("--rounds", "N", chosen->rounds, lab::least_pairs, lab::most_pairs,
               "Measurements of each; more resolve a smaller difference. By default 16");
  chosen->job.declare_running(flags);
  flags.option("--set-a", "NAME=VALUE", chosen->assignments[0], "Change a parameter of A alone");
  flags.option("--set-b", "NAME=VALUE", chosen->assignments[1], "Change a parameter of B alone");
  chosen->measure.declare(flags);
  chosen->context.declare(flags);
  return [chosen] { return perform(*chosen); };
}

}  // namespace wattlab::app
