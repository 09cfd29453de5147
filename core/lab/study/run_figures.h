#pragma once

#include <span>

#include "core/lab/study/study.h"

namespace wattlab::lab {

/// Where a figure comes from.
enum class FigureKind { time, rate, energy, resource, profile };
enum class Better { lower, higher };

/// A row of the table that sweeps, comparisons and exports loop over.
struct FigureInfo {
  /// In JSON and CSV, so it never changes.
  std::string_view key;
  std::string_view label;
  /// Of the value. Empty for a count.
  std::string_view unit;
  FigureKind kind = FigureKind::time;
  Better better = Better::lower;
  /// Empty if the run does not have it. A wrong answer has no speed and no energy.
  std::optional<double> (*value_of)(const Run&) = nullptr;
};

std::span<const FigureInfo> run_figures();
/// Those that at least one of the runs has.
std::vector<const FigureInfo*> figures_among(std::span<const Run> runs);

/// To stand under the figure's label. Empty if the run does not have it.
std::string figure_text(const FigureInfo& figure, const Run& run);
/// Empty if the run has it.
std::string why_absent(const FigureInfo& figure, const Run& run);
/// "no registers, spills or occupancy: …", once for each reason, over the runs that were timed.
/// `noun` is what a run is called. Energy is left out, since a study has its own reason for that.
std::vector<std::string> describe_absences(std::span<const Run> runs, std::string_view noun);

/// A profile gives up after this many instructions of warps in one launch.
inline constexpr std::uint64_t most_profiled_steps = 16'000'000;
inline constexpr std::size_t most_profiled_bytes = std::size_t{64} << 20;

/// Adds to the timed run of a GPU kernel the counts of one profiled launch on the CPU of the same
/// machine, or else why there are none. False if that was cancelled.
bool add_profile(const Job& job, Run& run, const RunJob& run_job);

}  // namespace wattlab::lab
