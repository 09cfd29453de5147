#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/kernel/kernel.h"

namespace wattlab {

struct PlannedBuffer {
  std::string name;
  /// Such as "f32[512, 512]".
  std::string type;
  bool is_read = false;
  bool is_written = false;
};

struct PlannedKernel {
  std::string entry;
  /// How it does its work, such as "product, in tiles of 128 × 128 × 8".
  std::string method;
  /// Empty where the sizes of the arguments decide.
  std::optional<Dim3> grid;
  std::optional<Dim3> block;
  std::size_t shared_bytes = 0;
  /// In the order of its parameters.
  std::vector<PlannedBuffer> buffers;
  /// Of the source, in order.
  std::vector<int> lines;
  /// The host decides whether it runs, as when sizes choose among versions of a kernel.
  bool is_conditional = false;
  /// In one call, as of a kernel in a loop. 0 where only a run tells.
  std::size_t launches = 0;
};

/// The GPU kernels that a function was lowered to, in the order in which they run.
struct LaunchPlan {
  std::vector<PlannedKernel> kernels;
};

/// One thing that is said of a kernel.
struct PlanRow {
  std::string label;
  std::string text;
};

/// Its method, grid, buffers and lines, for people.
std::vector<PlanRow> rows_of(const PlannedKernel& kernel);

/// As a comment for the head of PTX.
std::string as_comment(const LaunchPlan& plan);

}  // namespace wattlab
