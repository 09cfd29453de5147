#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/lab/study/kernel_comparison.h"
#include "core/lab/study/roofline.h"
#include "core/lab/study/sweep.h"
#include "core/lab/study/usage.h"

namespace wattlab::lab {

// What `--json` prints. The field names are a public interface.
nlohmann::ordered_json public_json(const Run& point, std::span<const SweepAxis> axes);
nlohmann::ordered_json public_json(const Sweep& sweep);
nlohmann::ordered_json public_json(const KernelComparison& comparison);
/// `figures`, with null for each that is absent, and the reasons in `figures_absent`.
void add_figures(const Run& run, nlohmann::ordered_json& out);
nlohmann::ordered_json public_json(const Roofline& roofs);
nlohmann::ordered_json public_json(const Usage& usage);

/// Null for text that is not JSON. What nests deeper than a run is dropped.
nlohmann::ordered_json parse_flat_json(std::string_view text);

}  // namespace wattlab::lab
