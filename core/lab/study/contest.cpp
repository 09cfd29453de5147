#include "core/lab/study/contest.h"

#include <algorithm>
#include <random>

#include "core/lab/measure/describe.h"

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

}  // namespace

Finding judge(const Ratio& ratio) {
  constexpr double negligible = 0.001;
  if (ratio.low > 1 + negligible) return Finding::b_is_higher;
  return ratio.high < 1 - negligible ? Finding::b_is_lower : Finding::no_clear_difference;
}

bool Contest::both_match() const {
  return std::ranges::all_of(sides,
                             [](const auto& side) { return side.run.status == RunStatus::ok; });
}

bool Contest::is_slower_by(Percent limit) const {
  return time && judge(*time) == Finding::b_is_higher && time->value > 1 + limit.value / 100;
}

Result<Contest> run_contest(const std::array<Job, 2>& jobs, const ContestOptions& options,
                            const RunJob& run_job, const std::function<void(int round)>& progress) {
  Contest contest;
  std::array<Tally, 2> tallies;
  std::mt19937 coin(options.seed);
  for (; contest.rounds < options.rounds; ++contest.rounds) {
    progress(contest.rounds);
    const std::size_t first = coin() % 2;
    for (const std::size_t side : {first, 1 - first}) {
      const Run& run = contest.sides[side].run = run_job(jobs[side]);
      if (!run.measurement) return Failed(failure_of(run));
      record(*run.measurement, tallies[side], contest);
    }
    if (!contest.both_match()) return contest;
  }
  for (const std::size_t side : {0, 1}) {
    contest.sides[side].time = Seconds(median(tallies[side].seconds));
    if (!tallies[side].joules.empty())
      contest.sides[side].energy = Joules(median(tallies[side].joules));
  }
  contest.time = paired_ratio(tallies[0].seconds, tallies[1].seconds);
  if (contest.no_energy.empty())
    contest.energy = paired_ratio(tallies[0].joules, tallies[1].joules);
  return contest;
}

std::string describe_ratio(const Ratio& ratio, std::string_view quantity) {
  const std::string figures =
      fmt::format("B/A = {:#.4g}, between {:#.4g} and {:#.4g}", ratio.value, ratio.low, ratio.high);
  const Finding finding = judge(ratio);
  if (finding == Finding::no_clear_difference)
    return fmt::format("no clear difference ({})", figures);
  return fmt::format("B takes {} {} {} ({})", format_percent(std::abs(ratio.value - 1)),
                     finding == Finding::b_is_lower ? "less" : "more", quantity, figures);
}

}  // namespace wattlab::lab
