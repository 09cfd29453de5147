#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/lab/study/contest.h"
#include "core/lab/study/roofline.h"
#include "core/lab/study/sweep.h"
#include "core/lab/study/usage.h"

namespace wattlab::lab {

// What `--json` prints. The field names are a public interface.
nlohmann::ordered_json public_json(const SweepPoint& point);
nlohmann::ordered_json public_json(const Sweep& sweep);
nlohmann::ordered_json public_json(const Contest& contest);
nlohmann::ordered_json public_json(const Roofs& roofs);
nlohmann::ordered_json public_json(const Usage& usage);

/// Null for text that is not JSON. What nests deeper than any of these objects is dropped.
nlohmann::ordered_json parse_flat_json(std::string_view text);
/// Empty unless `json` is what public_json gives for the point with those parameters.
std::optional<SweepPoint> read_point(const nlohmann::ordered_json& json, const Params& params);
std::optional<Roofs> read_roofs(const nlohmann::ordered_json& json);

}  // namespace wattlab::lab
