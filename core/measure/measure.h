#pragma once

#include "core/backend/backend.h"
#include "core/measure/leftovers.h"
#include "core/measure/loop.h"

namespace wattlab::lab {

/// Measures a kernel that is bound to `arguments` and has been launched once.
Result<Measurement> measure(Kernel& kernel, std::span<const Argument> arguments,
                            const Leftovers& leftovers, Backend& backend,
                            const MeasureOptions& options, const Heartbeat& heartbeat);

}  // namespace wattlab::lab
