#pragma once

#include "core/lab/measure/measurement.h"
#include "core/lab/runner/wire_support.h"

namespace wattlab::lab {

WATTLAB_WIRE_ENUM(EnergyMethod, integrated_power)
WATTLAB_WIRE_ENUM(CaveatKind, inputs_change)

WATTLAB_WIRE(Conditions, cold_cache, restore_inputs)
WATTLAB_WIRE(MeasureOptions, budget, energy_window, conditions)
WATTLAB_WIRE(TimeInterval, low, high)
WATTLAB_WIRE(Timing, median, min, samples, max, quartiles, interval, batch, distribution)
WATTLAB_WIRE(AboveIdle, per_launch, error, idle_power)
WATTLAB_WIRE(Energy, per_launch, error, mean_power, above_idle, method, window, updates, sensor,
             coverage)
WATTLAB_WIRE(NoEnergy, reason, remedy)
WATTLAB_WIRE(Caveat, kind, text)
WATTLAB_WIRE(Work, operations, bytes)
WATTLAB_WIRE(Measurement, time, energy, no_energy, conditions, caveats, work)

}  // namespace wattlab::lab
