#pragma once

#include "core/kernel/kernel.h"

namespace wattlab {

/// Refuses a grid or a block that no CUDA card would take. The failure has no place.
Status check_launch_limits(const LaunchShape& shape);
/// "[128, 1, 1]".
std::string spelled(Dim3 size);

}  // namespace wattlab
