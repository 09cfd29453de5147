#pragma once

#include "core/telemetry/sensor.h"

namespace wattlab::telemetry {

/// The processor of a Linux machine, with its RAPL zones.
Sensed<std::vector<FoundDevice>> discover_cpu(const Machine& machine);

}  // namespace wattlab::telemetry
