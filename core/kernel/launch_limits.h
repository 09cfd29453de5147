#pragma once

#include "core/kernel/kernel.h"

namespace wattlab {

inline constexpr std::uint32_t max_cluster_blocks = 16;

/// Refuses a grid, a block or a cluster that no CUDA GPU would take. The failure has no place.
Status check_launch_limits(const LaunchShape& shape);
/// "[128, 1, 1]".
std::string spelled(Dim3 size);

}  // namespace wattlab
