#pragma once

#include <string_view>

#include "core/base/units.h"

namespace wattlab::telemetry::nvidia {

inline constexpr Seconds averaging_window(1);

/// Whether the usual reading of power of the GPU with this name is a mean over that window. It is
/// from Ampere on, except on the GA100 chip.
bool averages_power(std::string_view name);

}  // namespace wattlab::telemetry::nvidia
