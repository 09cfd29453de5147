#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/kernel/layers.h"

namespace wattlab::lab {

/// How to read the times and the drift, for the foot of a table.
std::string explain(const LayerProfile& profile);
/// With a "≈" before a share of a fused loop.
std::string time_text(const Layer& layer);
/// A line for each layer, the explanation and the summary.
std::string format_table(const LayerProfile& profile);
/// Adds `layers` and `layers_summary` to a run's JSON.
void add_json_fields(const LayerProfile& profile, nlohmann::ordered_json& run);

}  // namespace wattlab::lab
