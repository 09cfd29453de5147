#pragma once

#include "core/backend/backend.h"
#include "core/measure/loop.h"

namespace wattlab::lab {

/// Measures a kernel that is bound to `arguments` and has been launched once.
Result<Measurement> measure(Kernel& kernel, std::span<const Argument> arguments, Backend& backend,
                            const MeasureOptions& options, const Heartbeat& heartbeat);

}  // namespace wattlab::lab
