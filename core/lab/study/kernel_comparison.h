#pragma once

#include <optional>

#include "core/lab/study/run_figures.h"
#include "core/measure/statistics.h"
#include "core/record/describe.h"

namespace wattlab::lab {

inline constexpr int default_rounds = 16;
/// The many rounds make up for a short window in each.
inline constexpr Seconds energy_window_of_a_round{0.6};

struct ComparedKernel {
  /// Of its variant or its file.
  std::string name;
  /// The checked run with the latest round's measurement, or else the run that went wrong.
  Run run;
  /// Medians over the rounds.
  Seconds time{};
  std::optional<Joules> energy;
  /// One for each round. Wattlab 0.1 did not keep them.
  std::vector<double> round_seconds;
  std::vector<double> round_joules;
  /// Over the baseline's. Empty for the baseline, and unless the two are comparable.
  std::optional<Ratio> time_ratio;
  std::optional<Ratio> energy_ratio;

  bool is_right() const { return run.status == RunStatus::ok; }
};

/// Any number of variants or experiments, measured in turns.
struct KernelComparison {
  std::vector<ComparedKernel> kernels;
  std::size_t baseline = 0;
  int rounds = 0;
  /// Why some have no energy.
  std::string no_energy;
  /// One of each kind that any round had.
  std::vector<Caveat> caveats;

  bool all_right() const;
  /// Whether there are two, of which the first is the baseline. They are then called A and B.
  bool is_a_and_b() const { return kernels.size() == 2 && baseline == 0; }
  /// The kernel with the lowest ratio of times, or else the first.
  const ComparedKernel& fastest_rival() const;
  /// Works out the ratios anew.
  void set_baseline(std::size_t index);
  /// Why a kernel has no ratios. Empty if it is comparable with the baseline.
  std::string why_not_compared(std::size_t index) const;
  /// The kernels' runs, with the medians over the rounds as their figures.
  std::vector<Run> median_runs() const;
  /// A "note" or a "warning" for all that the assessments and the rounds' caveats say.
  std::vector<LabelledText> remarks() const;
  /// Why figures are absent and right kernels are not compared.
  std::vector<std::string> omissions() const;
  /// "16 rounds in random order, 99% confidence"
  std::string method() const;
  /// "old against new", "naive, tiled, padded"
  std::string title() const;
};

struct NamedJob {
  std::string name;
  Job job;
};

struct ComparisonOptions {
  /// From least_pairs to most_pairs.
  int rounds = default_rounds;
  /// Decides the order in each round.
  std::uint32_t seed = 0;
  /// If it goes wrong, the first that is right takes its place.
  std::size_t baseline = 0;
};

/// Each round measures all, in random order, so that a drifting machine favours none. If one needs
/// its inputs restored, all get that. One that is wrong or fails drops out, and the rounds end once
/// no two are comparable. Profiles follow the last round. It fails if it is cancelled, if a file
/// changes, or if none can run. `progress` is called before each round.
Result<KernelComparison> compare_kernels(
    std::span<const NamedJob> jobs, const ComparisonOptions& options, const RunJob& run_job,
    const std::function<void(const KernelComparison&)>& progress);

/// "B takes 12% more time (B/A = 1.120, between …)" or "no clear difference (…)".
std::string describe_ratio(const Ratio& ratio, std::string_view quantity);

enum class Standing { neither, better, worse };

/// One figure of one kernel.
struct ComparedFigure {
  std::optional<double> value;
  std::string text;
  /// Why there is no value.
  std::string absent;
  /// Over the baseline's.
  std::optional<double> ratio;
  /// "4.0× faster" for time, "4.0× less" for energy and "×0.25" for the rest. It is "≈×1.01" within
  /// the noise, and "+512" where the baseline has none.
  std::string change;
  Standing standing = Standing::neither;
};

struct ComparedRow {
  const FigureInfo* figure = nullptr;
  /// One for each kernel.
  std::vector<ComparedFigure> cells;
};

/// A row for each figure that some kernel has.
std::vector<ComparedRow> side_by_side(const KernelComparison& comparison);

}  // namespace wattlab::lab
