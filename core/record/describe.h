#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "core/record/verdict.h"

namespace wattlab::lab {

struct LabelledText {
  std::string label;
  std::string text;

  bool operator==(const LabelledText&) const = default;
};

/// The figures and how they were got. A line with no label goes on from the one before.
std::vector<LabelledText> describe_figures(const Run& measured);
/// "FLOP", or "op" for a run whose buffers and results are all integers.
std::string_view operation_unit(const Run& run);
/// The time and energy of each of several launches.
std::vector<LabelledText> describe_launches(const Run& run);
/// A "note" for each limit and for the basis, and a "warning" for each doubt.
std::vector<LabelledText> describe(const Assessment& assessment);
/// The same for two runs. What holds for only one begins with "A: " or "B: ".
std::vector<LabelledText> describe(const Assessment& a, const Assessment& b);
/// "753 µs ±0.3%", followed by "emulated" if it is. A dash where there is no such figure.
std::string time_text(const Run& run);
std::string energy_text(const Run& run);
/// "6.5× faster", "1.12× slower" or "no clear change".
std::string format_time_change(const Ratio& ratio);
/// "6.5× less" or "1.12× more".
std::string format_energy_change(const Ratio& ratio);
/// "B takes 12% more time" or "no clear difference".
std::string describe_change(const Ratio& ratio, std::string_view quantity);
/// Adds `time_ms`, `energy_mj` and their siblings to a run's JSON.
void add_json_fields(const std::optional<Measurement>& measurement, nlohmann::ordered_json& run);
nlohmann::ordered_json public_json(const std::vector<Caveat>& caveats);

/// "0.3%", "12%".
std::string format_percent(double fraction);
/// "753 µs ±0.3%".
std::string with_error(const Timing& time);
std::string with_error(Joules energy, Joules error);
std::string_view method_name(EnergyMethod method);

}  // namespace wattlab::lab
