#include "core/record/layer_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace wattlab::lab {

std::string explain(const LayerProfile& profile) {
  std::string text = "Times are the CPU's. Drift is ‖got − f32‖ ÷ ‖f32‖";
  const bool is_sampled = std::ranges::any_of(profile.layers, &Layer::is_sampled);
  text += is_sampled ? ", over a sample of each large output." : ".";
  if (std::ranges::any_of(profile.layers, &Layer::is_fused)) {
    text +=
        " ≈ marks an estimate: fused ops run as one loop, whose time is split in "
        "proportion to their arithmetic.";
  }
  return text;
}

std::string time_text(const Layer& layer) {
  return layer.time == Seconds(0) ? "0" : (layer.is_fused ? "≈" : "") + to_string(layer.time);
}

std::string format_table(const LayerProfile& profile) {
  constexpr std::size_t widest = 32;
  std::size_t names = 4;
  std::size_t kinds = 2;
  for (const Layer& layer : profile.layers) {
    names = std::clamp(layer.name.size(), names, widest);
    kinds = std::clamp(layer.op.size(), kinds, widest);
  }
  const auto row = [&](std::string_view name, std::string_view op, const auto&... cells) {
    return fmt::format("  {:<{}}  {:<{}}", name, names, op, kinds) +
           fmt::format(" {:>9} {:>6} {:>10} {:>10} {:>8} {:>8}  {}\n", cells...);
  };
  std::string text = row("name", "op", "time", "share", "min", "max", "inf/NaN", "drift", "ANE");
  const Seconds total = profile.total_time();
  for (const Layer& layer : profile.layers) {
    const auto end = [&](double ValueRange::* which) {
      return layer.range ? fmt::format("{:.4g}", (*layer.range).*which) : "–";
    };
    const bool is_timed = layer.time > Seconds(0);
    text += row(layer.name, layer.op, time_text(layer),
                is_timed ? fmt::format("{:.1f}%", 100 * (layer.time / total)) : "",
                end(&ValueRange::min), end(&ValueRange::max),
                layer.nonfinite > 0 ? std::to_string(layer.nonfinite) : "",
                format_drift(layer.drift), to_string(layer.ane));
  }
  return fmt::format("{}{}\n\n{}\n", text, explain(profile), summarize(profile));
}

void add_json_fields(const LayerProfile& profile, nlohmann::ordered_json& run) {
  using Json = nlohmann::ordered_json;
  Json rows = Json::array();
  for (const Layer& layer : profile.layers) {
    Json& row = rows.emplace_back();
    row["name"] = layer.name;
    row["op"] = layer.op;
    row["line"] = layer.line;
    row["time_ms"] = to_milliseconds(layer.time);
    row["fused"] = layer.is_fused;
    row["min"] = layer.range ? Json(layer.range->min) : Json();
    row["max"] = layer.range ? Json(layer.range->max) : Json();
    row["nonfinite"] = layer.nonfinite;
    row["overflows"] = layer.overflows();
    row["drift"] = std::isfinite(layer.drift) ? Json(layer.drift) : Json();
    row["sampled"] = layer.is_sampled;
    row["ane"] = to_string(layer.ane);
    row["ane_source"] = layer.ane_source;
  }
  run["layers"] = std::move(rows);
  run["layers_summary"] = summarize(profile);
}

}  // namespace wattlab::lab
