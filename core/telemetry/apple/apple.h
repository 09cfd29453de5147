#pragma once

#include "core/telemetry/sensor.h"

namespace wattlab::telemetry {

/// The GPU, Neural Engine and processor of Apple silicon.
Sensed<std::vector<FoundDevice>> discover_apple(const Machine& machine);

}  // namespace wattlab::telemetry
