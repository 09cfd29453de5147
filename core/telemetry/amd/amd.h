#pragma once

#include "core/telemetry/sensor.h"

namespace wattlab::telemetry {

/// Cards under the amdgpu driver.
Sensed<std::vector<FoundDevice>> discover_amd(const Machine& machine);

}  // namespace wattlab::telemetry
