#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/telemetry/device.h"

namespace wattlab::telemetry {

/// The basic metrics are always there, null if absent. Others are there when the device has them.
nlohmann::ordered_json to_json(const DeviceReport& report);
/// A line of `monitor --json`.
nlohmann::ordered_json to_json(const Tick& tick);
nlohmann::ordered_json to_json(const Absence& absence);

}  // namespace wattlab::telemetry
