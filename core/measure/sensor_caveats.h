#pragma once

#include <optional>

#include "core/record/measurement.h"
#include "core/telemetry/metric.h"

namespace wattlab::lab {

/// Compares the mean of a sensor's power readings, which may be off by `doubt`, with the mean
/// power by its counter.
std::optional<Caveat> check_agreement(Watts by_readings, Watts by_counter, Watts doubt = {});
std::optional<Caveat> check_throttling(telemetry::Throttle throttle);

}  // namespace wattlab::lab
