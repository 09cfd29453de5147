#pragma once

#include <functional>

#include "core/backend/backend.h"
#include "core/lab/measure/measurement.h"

namespace wattlab::lab {

/// Told the fraction done. A runner that stays silent for longer than its timeout is killed.
using Heartbeat = std::function<void(double fraction)>;

/// Measures a kernel that is bound to `arguments` and has been launched once.
Result<Measurement> measure(Kernel& kernel, std::span<const Argument> arguments, Backend& backend,
                            const MeasureOptions& options, const Heartbeat& heartbeat);

}  // namespace wattlab::lab
