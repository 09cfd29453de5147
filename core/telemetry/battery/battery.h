#pragma once

#include "core/telemetry/sensor.h"

namespace wattlab::telemetry {

/// Batteries that power a Linux machine.
Sensed<std::vector<FoundDevice>> discover_batteries(const Machine& machine);

}  // namespace wattlab::telemetry
