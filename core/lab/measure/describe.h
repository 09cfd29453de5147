#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "core/lab/measure/measurement.h"

namespace wattlab::lab {

struct LabelledText {
  std::string label;
  std::string text;
};

/// The lines that `run` prints.
std::vector<LabelledText> describe(const Measurement& measurement);
/// The figures for the window's one-line verdict.
std::vector<std::string> headline(const Measurement& measurement);
/// Adds `time_ms` and `energy_mj` to a run's JSON; they are null without a measurement.
void add_json_fields(const std::optional<Measurement>& measurement, nlohmann::ordered_json& run);

}  // namespace wattlab::lab
