#pragma once

#include <array>
#include <optional>

#include "core/lab/study/study.h"
#include "core/measure/statistics.h"
#include "core/record/describe.h"

namespace wattlab::lab {

inline constexpr int default_rounds = 16;

struct Contestant {
  /// From the latest round.
  Run run;
  /// Medians over the rounds.
  Seconds time{};
  std::optional<Joules> energy;
};

/// Two experiments, A and B, measured in turns.
struct Contest {
  std::array<Contestant, 2> sides;
  int rounds = 0;
  /// B over A. Empty if why_not_compared() has a reason.
  std::optional<Ratio> time;
  std::optional<Ratio> energy;
  /// Why there is no ratio of energies.
  std::string no_energy;
  /// One of each kind that any round had.
  std::vector<Caveat> caveats;

  bool both_match() const;
  std::string why_not_compared() const;
  /// A "note" or a "warning" for all that the two runs' assessments and the rounds' caveats say.
  std::vector<LabelledText> remarks() const;
};

struct ContestOptions {
  /// From least_pairs to most_pairs.
  int rounds = default_rounds;
  /// Decides who goes first in each round.
  std::uint32_t seed = 0;
};

/// Each round measures both, in random order, so that a drifting machine favours neither. If one
/// side needs its inputs restored, both get that. Stops once the two are not comparable; fails if a
/// side cannot run.
Result<Contest> run_contest(std::array<Job, 2> jobs, const ContestOptions& options,
                            const RunJob& run_job, const std::function<void(int round)>& progress);

/// "B takes 12% more time (B/A = 1.120, between …)" or "no clear difference (…)".
std::string describe_ratio(const Ratio& ratio, std::string_view quantity);

}  // namespace wattlab::lab
