#pragma once

#include "core/telemetry/sensor.h"

namespace wattlab::telemetry {

/// Cards under the i915 and xe drivers.
Sensed<std::vector<FoundDevice>> discover_intel(const Machine& machine);

}  // namespace wattlab::telemetry
