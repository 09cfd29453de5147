#pragma once

#include <string>
#include <vector>

namespace wattlab {

struct PlannedKernel {
  std::string entry;
};

/// The GPU kernels that a function was lowered to, in the order in which they run.
struct LaunchPlan {
  std::vector<PlannedKernel> kernels;
};

}  // namespace wattlab
