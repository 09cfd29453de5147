#include "core/lab/study/contest.h"

#include <algorithm>
#include <random>

#include "core/experiment/resolve.h"
#include "core/record/verdict.h"

namespace wattlab::lab {
namespace {

struct Tally {
  std::vector<double> seconds;
  std::vector<double> joules;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

void record(const Measurement& measured, Tally& tally, Contest& contest) {
  tally.seconds.push_back(measured.time.median.count());
  if (measured.energy) {
    tally.joules.push_back(measured.energy->per_launch.value);
  } else {
    contest.no_energy = measured.no_energy.reason;
  }
  for (const Caveat& caveat : measured.caveats) {
    if (std::ranges::count(contest.caveats, caveat.kind, &Caveat::kind) == 0) {
      contest.caveats.push_back(caveat);
    }
  }
}

/// True if only one side was restored, and now both will be.
bool restore_for_both(const Contest& contest, std::array<Job, 2>& jobs) {
  const auto was_restored = [](const Contestant& side) {
    return side.run.measurement->conditions.restore_inputs;
  };
  if (was_restored(contest.sides[0]) == was_restored(contest.sides[1])) return false;
  bool changed = false;
  for (Job& job : jobs) changed |= !std::exchange(job.measure->conditions.restore_inputs, true);
  return changed;
}

}  // namespace

bool Contest::both_match() const {
  return std::ranges::all_of(sides,
                             [](const auto& side) { return side.run.status == RunStatus::ok; });
}

std::string Contest::why_not_compared() const {
  return why_not_comparable(sides[0].run, sides[1].run);
}

std::vector<LabelledText> Contest::remarks() const {
  // The caveats are those of all rounds, and not only the last.
  const auto assess_side = [&](Run run) {
    if (run.measurement) run.measurement->caveats = caveats;
    return assess(run);
  };
  return describe(assess_side(sides[0].run), assess_side(sides[1].run));
}

Result<Contest> run_contest(std::array<Job, 2> jobs, const ContestOptions& options,
                            const RunJob& run_job, const std::function<void(int round)>& progress) {
  for (Job& job : jobs) job = resolve(std::move(job));
  Contest contest;
  std::array<Tally, 2> tallies;
  std::mt19937 coin(options.seed);
  while (contest.rounds < options.rounds) {
    progress(contest.rounds);
    const std::size_t first = coin() % 2;
    for (const std::size_t side : {first, 1 - first}) {
      Run& run = contest.sides[side].run;
      const Sanitized before = run.sanitized;
      run = run_job(jobs[side]);
      if (!run.measurement) return Failed(failure_of(run));
      TRY(check_unchanged(jobs[side], "comparison"));
      // The sanitizer would only find the same again.
      if (!std::exchange(jobs[side].sanitize_if_small, false) &&
          before != Sanitized::not_applicable) {
        run.sanitized = before;
      }
      record(*run.measurement, tallies[side], contest);
    }
    if (contest.both_match() && restore_for_both(contest, jobs)) {
      tallies = {};
      contest.rounds = 0;
      continue;
    }
    if (!contest.both_match()) return contest;
    ++contest.rounds;
    if (!contest.why_not_compared().empty()) break;
  }
  for (const std::size_t side : {0, 1}) {
    contest.sides[side].time = Seconds(median(tallies[side].seconds));
    if (!tallies[side].joules.empty())
      contest.sides[side].energy = Joules(median(tallies[side].joules));
  }
  if (!contest.why_not_compared().empty()) return contest;
  contest.time = paired_ratio(tallies[0].seconds, tallies[1].seconds);
  if (contest.no_energy.empty())
    contest.energy = paired_ratio(tallies[0].joules, tallies[1].joules);
  return contest;
}

std::string describe_ratio(const Ratio& ratio, std::string_view quantity) {
  return fmt::format("{} (B/A = {:#.4g}, between {:#.4g} and {:#.4g})",
                     describe_change(ratio, quantity), ratio.value, ratio.low, ratio.high);
}

}  // namespace wattlab::lab
