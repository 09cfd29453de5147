#include <nlohmann/json.hpp>
#include <random>

#include "app/commands/commands.h"
#include "app/compare_sessions.h"
#include "app/job_flags.h"
#include "app/measure_flags.h"
#include "app/site.h"
#include "app/terminal.h"
#include "core/experiment/resolve.h"
#include "core/lab/study/study_json.h"
#include "core/record/verdict.h"
#include "core/session/store.h"

namespace wattlab::app {
namespace {

struct CompareFlags {
  std::array<std::string, 2> files;
  std::array<std::vector<std::string>, 2> assignments;
  JobFlags job;
  MeasureFlags measure;
  SiteFlags site;
  std::optional<int> rounds;
  std::optional<double> fail_above;
};

Result<lab::Job> make_job(const CompareFlags& flags, std::size_t side) {
  JobFlags own = flags.job;
  std::ranges::copy(flags.assignments[side], std::back_inserter(own.assignments));
  lab::Job job = TRY(own.make_job(lab::Task::run, flags.files[side]));
  TRY(flags.measure.apply(job));
  // The many rounds make up for a short window in each.
  if (job.measure->energy_window && !flags.measure.energy_window)
    job.measure->energy_window = Seconds(0.6);
  return lab::resolve(std::move(job));
}

using Jobs = std::array<lab::Job, 2>;

Result<Jobs> make_jobs(const CompareFlags& flags) {
  Jobs jobs;
  for (const std::size_t side : {0, 1}) jobs[side] = TRY(make_job(flags, side));
  return jobs;
}

std::string name_of(const CompareFlags& flags, std::size_t side) {
  std::string name = flags.files[side];
  for (const std::string& assignment : flags.assignments[side]) name += ' ' + assignment;
  return name;
}

Result<lab::Contest> hold_contest(Site& site, Jobs jobs, const CompareFlags& flags) {
  for (lab::Job& job : jobs) {
    job.device = TRY(site.via().resolve(job.device, job.experiment.language)).id;
  }
  const int rounds = flags.rounds.value_or(lab::default_rounds);
  const Instant started = Clock::now();
  StatusLine status;
  lab::Contest contest = TRY(lab::run_contest(
      jobs, {rounds, std::random_device()()},
      [&](const lab::Job& job) { return site.via().run(job); },
      [&](int round) { status.show(fmt::format("Round {} of {}…", round + 1, rounds)); }));
  site.recording().add({name_of(flags, 0), name_of(flags, 1)}, jobs, contest, started);
  return contest;
}

void print_contest(const lab::Contest& contest, const CompareFlags& flags, const Via& via) {
  for (const std::size_t i : {0, 1}) {
    const auto& [run, time, energy] = contest.sides[i];
    const lab::Assessment found = lab::assess(run);
    fmt::print("{} {}  {} on {} ({}){}: {}\n", found.mark(), "AB"[i], name_of(flags, i), run.device,
               run.device_name, via.on_host(), found.is_bad() ? found.complaint : found.verdict);
    if (!contest.both_match()) continue;
    std::vector<std::string> figures{to_string(time)};
    if (energy) figures.push_back(to_string(*energy));
    std::ranges::copy(found.conditions, std::back_inserter(figures));
    fmt::print("     {}\n", fmt::join(figures, ", "));
  }
  if (!contest.both_match()) return print_field("not compared", "a wrong answer has no speed");
  if (const std::string why = contest.why_not_compared(); !why.empty()) {
    print_field("not compared", why);
    return print_fields(contest.remarks());
  }
  print_field("time",
              contest.time ? describe_ratio(*contest.time, "time") : "too short to compare");
  print_field("energy", contest.energy ? describe_ratio(*contest.energy, "energy")
                                       : "not measured: " + contest.no_energy);
  print_field("method", fmt::format("{} rounds in random order, 99% confidence", contest.rounds));
  print_fields(contest.remarks());
}

ExitCode compare_at(Site& site, const Jobs& jobs, const CompareFlags& flags) {
  const Result<lab::Contest> contest = hold_contest(site, jobs, flags);
  if (site.stop().stop_requested()) return ExitCode::fault;
  if (!contest) return report(contest.error(), flags.job.json);
  if (flags.fail_above && contest->both_match() && !contest->why_not_compared().empty()) {
    return report(
        fail("--fail-above has nothing to judge: {}", contest->why_not_compared()).value(),
        flags.job.json);
  }
  const bool too_slow =
      flags.fail_above && lab::is_slower_by(contest->time, Percent(*flags.fail_above));
  if (flags.job.json) {
    auto json = public_json(*contest);
    if (flags.fail_above) json["above_limit"] = too_slow;
    print_json(std::move(json), site.via().host());
  } else {
    print_contest(*contest, flags, site.via());
    if (too_slow) fmt::print("✗ B is more than {}% slower than A\n", *flags.fail_above);
  }
  return too_slow || !contest->both_match() ? ExitCode::failed : ExitCode::done;
}

ExitCode perform(const CompareFlags& flags) {
  if (session::is_session_path(flags.files[0]) || session::is_session_path(flags.files[1])) {
    if (flags.site.via.given() || !flags.site.record.path.empty()) {
      return report(
          fail("comparing sessions runs nothing, so it takes neither --via nor --record").value(),
          flags.job.json);
    }
    return compare_sessions(flags.files, flags.fail_above, flags.job.json);
  }
  const Result<Jobs> jobs = make_jobs(flags);
  if (!jobs) return report(jobs.error(), flags.job.json);
  return Site::visit(flags.site, {.json = flags.job.json, .plan = plan_reading(*jobs)},
                     [&](Site& site) { return compare_at(site, *jobs, flags); });
}

}  // namespace

Action declare_compare(Flags& flags) {
  auto chosen = std::make_shared<CompareFlags>();
  flags.required("A", chosen->files[0], "The baseline: an experiment, a bare source or a session");
  flags.required("B", chosen->files[1], "What to compare with it");
  flags.option("--fail-above", "PERCENT", chosen->fail_above, 0, 1e6,
               "Exit with 1 if B is clearly slower than A, and by more than this");
  flags.option("--rounds", "N", chosen->rounds, lab::least_pairs, lab::most_pairs,
               "Measurements of each; more resolve a smaller difference. By default 16");
  chosen->job.declare_running(flags);
  flags.option("--set-a", "NAME=VALUE", chosen->assignments[0], "Change a parameter of A alone");
  flags.option("--set-b", "NAME=VALUE", chosen->assignments[1], "Change a parameter of B alone");
  chosen->measure.declare(flags);
  chosen->site.declare(flags);
  return [chosen] { return perform(*chosen); };
}

}  // namespace wattlab::app
