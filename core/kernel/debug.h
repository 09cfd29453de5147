#pragma once

#include "core/kernel/kernel.h"

namespace wattlab {

/// Where a launch on `cpu` is to stop.
struct DebugRequest {
  int line = 0;
};

/// A warp where its launch stopped.
struct StoppedWarp {
  int line = 0;
};

}  // namespace wattlab
