#include "ui/mil/tints.h"

#include <algorithm>
#include <cmath>

#include "core/record/layer_text.h"

namespace wattlab::ui {
namespace {

double on_log_scale(double value, double least, double most) {
  return std::log(std::clamp(value, least, most) / least) / std::log(most / least);
}

Tint tint_of(const Layer& layer, Seconds longest, ColourBy by) {
  if (by == ColourBy::time) {
    const double share = longest > Seconds(0) ? layer.time / longest : 0;
    return {Tone::warning, share, share > 0 ? to_qt(lab::time_text(layer)) : ""};
  }
  if (by == ColourBy::nonfinite) {
    if (layer.nonfinite == 0) return {};
    return {Tone::bad, 1, QString::number(layer.nonfinite)};
  }
  if (by == ColourBy::drift) {
    return {std::isfinite(layer.drift) ? Tone::warning : Tone::bad,
            on_log_scale(layer.drift, 1e-4, 0.1), to_qt(format_drift(layer.drift))};
  }
  if (layer.overflows() || !layer.range) return {Tone::bad, 1, "∞"};
  const double largest = std::max(-layer.range->min, layer.range->max);
  return {Tone::warning, on_log_scale(largest, 1, 65504), QString::number(largest, 'g', 4)};
}

}  // namespace

std::vector<Tint> tint_nodes(const ModelDocument& document, const NodeLayers& layers, ColourBy by) {
  if (by == ColourBy::family) return {};
  const Layer* costliest = layers.profile() != nullptr ? layers.profile()->costliest() : nullptr;
  std::vector<Tint> tints(document.faces.size());
  for (mil::NodeId id = 0; id < tints.size(); ++id) {
    const std::optional<mil::AneVerdict>& verdict = document.faces[id].ane;
    if (by == ColourBy::ane && verdict) {
      tints[id] = {tone_of(verdict->status), verdict->status == AneStatus::fails ? 1 : 0.45,
                   to_qt(to_string(verdict->status))};
    } else if (const Layer* layer = by != ColourBy::ane ? layers.at(id) : nullptr) {
      tints[id] = tint_of(*layer, costliest != nullptr ? costliest->time : Seconds(0), by);
    }
  }
  return tints;
}

Tone tone_of(AneStatus status) {
  if (status == AneStatus::unknown) return Tone::muted;
  return status == AneStatus::runs ? Tone::good : Tone::bad;
}

}  // namespace wattlab::ui
