#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/lab/study/study.h"

namespace wattlab::lab {

/// Combinations, before the constraints.
inline constexpr std::size_t max_sweep_points = 200'000;

struct PointFigures {
  Seconds time{};
  /// Half the 95% interval, as a part of the time.
  std::optional<double> time_error;
  int samples = 0;
  std::optional<Joules> energy;
  Joules energy_error;
};

struct SweepPoint {
  /// The swept parameters alone.
  Params params;
  RunStatus status = RunStatus::ok;
  /// Whether its answer had an expectation to meet.
  bool checked = false;
  /// What went wrong, or what casts doubt on the figures.
  std::string remark;
  /// Only a point that gave the right answer has these.
  std::optional<PointFigures> figures;
};

struct Sweep {
  std::vector<SweepAxis> axes;
  ComputeDevice device;
  /// Those done so far, in order.
  std::vector<SweepPoint> points;
  std::size_t planned = 0;
  /// Ruled out by the constraints.
  std::size_t excluded = 0;
  /// How many of the points come from an earlier, unfinished sweep.
  std::size_t resumed = 0;
  /// Why the points have no energy, if they have none.
  std::string no_energy;
  Diagnostics warnings;

  bool is_complete() const { return points.size() == planned; }
};

/// Indices into a sweep's points.
struct Ranking {
  std::optional<std::size_t> fastest;
  std::optional<std::size_t> thriftiest;
  /// The points that no other beats in both time and energy, fastest first.
  std::vector<std::size_t> front;
};
Ranking rank(std::span<const SweepPoint> points);

/// "block=64 n=512", in the order of the axes.
std::string label_of(const SweepPoint& point, std::span<const SweepAxis> axes);

/// "753 µs ±0.3%".
std::string time_text(const PointFigures& figures);
/// A dash where there is no energy.
std::string energy_text(const PointFigures& figures);
/// "3 of 12 points, about 2 min left".
std::string describe_progress(std::size_t done, std::size_t planned, std::optional<Seconds> left);

/// The combinations that meet the constraints. The last axis changes fastest.
Result<std::vector<Params>> plan_sweep(const Experiment& experiment);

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

/// A cancelled sweep is a result too, with the points that were done.
Result<Sweep> run_sweep(Job job, const SweepOptions& options, const RunJob& run_job,
                        const SweepProgress& progress);

}  // namespace wattlab::lab
