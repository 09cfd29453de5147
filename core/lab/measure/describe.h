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

/// The figures and how they were got. A line with no label goes on from the one before.
std::vector<LabelledText> describe_figures(const Measurement& measurement);
/// The lines that `run` prints: the figures, then the caveats.
std::vector<LabelledText> describe(const Measurement& measurement);
/// The figures for the window's one-line verdict.
std::vector<std::string> headline(const Measurement& measurement);
/// Adds `time_ms`, `energy_mj` and their siblings to a run's JSON.
void add_json_fields(const std::optional<Measurement>& measurement, nlohmann::ordered_json& run);
nlohmann::ordered_json public_json(const std::vector<Caveat>& caveats);

/// "0.3%", "12%".
std::string format_percent(double fraction);
/// "753 µs ±0.3%".
std::string with_error(const Timing& time);
std::string with_error(Seconds time, std::optional<double> relative_error);
std::string with_error(Joules energy, Joules error);
std::string_view method_name(EnergyMethod method);

}  // namespace wattlab::lab
