#pragma once

#include <optional>
#include <string>

#include "core/lab/study/study.h"

namespace wattlab::lab {

/// The most that the built-in kernels got out of a device.
struct Roofline {
  std::string device;
  std::string device_name;
  double bytes_per_second = 0;
  /// A multiply-add counts as two.
  double operations_per_second = 0;
  /// The type of that arithmetic, such as "f32".
  std::string arithmetic;
  /// "2026-03-14".
  std::string measured_on;
  /// What disturbed the measurement, if anything did.
  std::string warning;

  /// The operations for each byte at which the two roofs meet.
  double ridge() const { return operations_per_second / bytes_per_second; }
  double limit_at(double intensity) const;
};

/// Where a run stands under the roofs.
struct Placement {
  /// Operations for each byte.
  double intensity = 0;
  double operations_per_second = 0;
};

/// Empty unless the run has figures, and both its operations and its bytes are known.
std::optional<Placement> place(const Run& run);
/// How near a run comes to the roof above it.
struct RoofShare {
  double share = 0;
  bool is_memory_bound = false;

  /// "of the memory roof"
  std::string_view of_what() const {
    return is_memory_bound ? "of the memory roof" : "of the arithmetic roof";
  }
};
RoofShare roof_share(const Placement& placement, const Roofline& roofs);
/// "62% of the memory roof".
std::string describe_placement(const Placement& placement, const Roofline& roofs);

/// Gives a PTX run the operations and bytes that it lacks, from a profiled launch on the CPU.
Status count_work(const Job& job, Run& run, const RunJob& run_job);

/// `threads` is as in CompileOptions.
std::optional<Roofline> cached_roofs(const ComputeDevice& device, int threads);
/// Runs the built-in kernels, and caches what they show.
Result<Roofline> measure_roofs(const ComputeDevice& device, int threads, const RunJob& run_job);

}  // namespace wattlab::lab
