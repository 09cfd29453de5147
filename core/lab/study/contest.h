#pragma once

#include <array>
#include <optional>

#include "core/lab/measure/statistics.h"
#include "core/lab/study/study.h"

namespace wattlab::lab {

inline constexpr int default_rounds = 16;

enum class Finding { no_clear_difference, b_is_lower, b_is_higher };

/// Clear means that the whole interval lies on one side of 1, by more than a rounding error.
Finding judge(const Ratio& ratio);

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
  /// B over A. Empty if either side gave a wrong answer.
  std::optional<Ratio> time;
  std::optional<Ratio> energy;
  /// Why there is no ratio of energies.
  std::string no_energy;
  /// One of each kind that any round had.
  std::vector<Caveat> caveats;

  bool both_match() const;
  /// Whether B is clearly slower than A, and by more than `limit`.
  bool is_slower_by(Percent limit) const;
};

struct ContestOptions {
  /// From least_pairs to most_pairs.
  int rounds = default_rounds;
  /// Decides who goes first in each round.
  std::uint32_t seed = 0;
};

/// Each round measures both, in random order, so that a drifting machine favours neither. Stops at
/// the first wrong answer; fails if a side cannot run.
Result<Contest> run_contest(const std::array<Job, 2>& jobs, const ContestOptions& options,
                            const RunJob& run_job, const std::function<void(int round)>& progress);

/// "B takes 12% more time (B/A = 1.120, between …)" or "no clear difference (…)".
std::string describe_ratio(const Ratio& ratio, std::string_view quantity);

}  // namespace wattlab::lab
