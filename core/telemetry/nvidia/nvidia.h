#pragma once

#include "core/telemetry/sensor.h"

namespace wattlab::telemetry {

/// Cards through NVML or, where that is missing, straight from the driver.
Sensed<std::vector<FoundDevice>> discover_nvidia(const Machine& machine);

}  // namespace wattlab::telemetry
