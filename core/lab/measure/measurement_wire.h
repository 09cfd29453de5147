#pragma once

#include "core/lab/measure/measurement.h"
#include "core/lab/runner/wire_support.h"

namespace wattlab::lab {

WATTLAB_WIRE(MeasureOptions, budget)
WATTLAB_WIRE(Timing, median, min, samples)
WATTLAB_WIRE(Measurement, time)

}  // namespace wattlab::lab
