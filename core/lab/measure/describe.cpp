#include "core/lab/measure/describe.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace wattlab::lab {

std::vector<LabelledText> describe(const Measurement& measurement) {
  const Timing& time = measurement.time;
  return {{"time", fmt::format("{} median, {} minimum, {} samples", to_string(time.median),
                               to_string(time.min), time.samples)}};
}

std::vector<std::string> headline(const Measurement& measurement) {
  return {to_string(measurement.time.median)};
}

void add_json_fields(const std::optional<Measurement>& measurement, nlohmann::ordered_json& run) {
  run["time_ms"] = nullptr;
  run["energy_mj"] = nullptr;
  if (!measurement) return;
  const Timing& time = measurement->time;
  run["time_ms"] = {{"median", to_milliseconds(time.median)},
                    {"min", to_milliseconds(time.min)},
                    {"samples", time.samples}};
}

}  // namespace wattlab::lab
