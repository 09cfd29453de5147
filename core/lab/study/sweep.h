#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/lab/study/ranking.h"
#include "core/lab/study/run_figures.h"

namespace wattlab::lab {

/// Combinations, before the constraints.
inline constexpr std::size_t max_sweep_points = 200'000;

struct Sweep {
  std::vector<SweepAxis> axes;
  ComputeDevice device;
  /// Those done so far, in order, without their bulk and their samples.
  std::vector<Run> points;
  std::size_t planned = 0;
  /// Ruled out by the constraints.
  std::size_t excluded = 0;
  /// How many of the points come from an earlier, unfinished sweep.
  std::size_t resumed = 0;
  /// Why the points have no energy, if they have none.
  std::string no_energy;
  Diagnostics warnings;

  bool is_complete() const { return points.size() == planned; }
  std::size_t count_failures() const;
};

/// The parameters that the axes name.
Params swept_params(const Run& point, std::span<const SweepAxis> axes);
/// "block=64 n=512", in the order of the axes.
std::string label_of(const Run& point, std::span<const SweepAxis> axes);
/// The notes on the points' assessments, each once, and why figures are absent.
std::vector<std::string> notes_on(const Sweep& sweep);
/// "matches, sanitized, emulated": the verdict and the conditions.
std::string verdict_with_conditions(const Run& point);
/// "3 of 12 points, about 2 min left".
std::string describe_progress(std::size_t done, std::size_t planned, std::optional<Seconds> left);

/// The combinations that meet the constraints. The last axis changes fastest.
Result<std::vector<Params>> plan_sweep(const Experiment& experiment);
/// Resolves a job with the files of all its points. Refuses a swept parameter that changes nothing.
Result<Job> resolve_sweep(Job job);

struct SweepOptions {
  /// Where finished points are kept. If empty, they are in the cache folder until the sweep ends.
  fs::path state;
  /// Whether to drop the points of an earlier sweep instead of resuming it.
  bool fresh = false;
  /// The device, if the caller has resolved it, as it must for one of another machine.
  std::optional<ComputeDevice> device;
  /// How many points are in hand at once. Above 1, `run_job` is called from that many threads and
  /// must itself keep two points off one device.
  int lanes = 1;
};

/// Called before the first point and after each, with an estimate of the time left.
using SweepProgress = std::function<void(const Sweep&, std::optional<Seconds> left)>;

/// A job that is sanitized or has no `measure` launches each point once, and times none.
/// A cancelled sweep is a result too, with the points that were done. If only some points need
/// their inputs restored, it starts over and restores them for all, and `progress` sees no points
/// again.
Result<Sweep> run_sweep(Job job, const SweepOptions& options, const RunJob& run_job,
                        const SweepProgress& progress);

}  // namespace wattlab::lab
