#include "core/kernel/layers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace wattlab {
namespace {

constexpr double largest_half = 65504;

template <typename Holds>
const Layer* first_of(const std::vector<Layer>& layers, Holds holds) {
  const auto found = std::ranges::find_if(layers, holds);
  return found == layers.end() ? nullptr : &*found;
}

std::string describe_precision(const LayerProfile& profile) {
  const Layer* overflow = profile.first_overflow();
  const Layer* drift = profile.first_drift();
  std::string text;
  if (drift != nullptr && (overflow == nullptr || drift < overflow)) {
    text = fmt::format("{} is the first to drift from f32, by {}", drift->label(),
                       format_drift(drift->drift));
  }
  if (overflow != nullptr)
    return (text.empty() ? "" : text + ", and ") + describe_overflow(*overflow);
  if (!text.empty()) return text;
  text = fmt::format("no op overflows fp16 or drifts from f32 by {}", format_drift(notable_drift));
  const Layer* odd = first_of(profile.layers, [](const Layer& each) { return each.nonfinite > 0; });
  if (odd == nullptr) return text;
  return fmt::format("{}, but {} is the first with infinities or NaNs, in f32 too", text,
                     odd->label());
}

}  // namespace

std::string_view to_string(AneStatus status) {
  if (status == AneStatus::unknown) return "unknown";
  return status == AneStatus::runs ? "runs" : "fails";
}

std::string Layer::label() const { return fmt::format("{} '{}'", op, name); }

Seconds LayerProfile::total_time() const {
  Seconds total{};
  for (const Layer& layer : layers) total += layer.time;
  return total;
}

const Layer* LayerProfile::costliest() const {
  return total_time() > Seconds(0) ? &*std::ranges::max_element(layers, {}, &Layer::time) : nullptr;
}

const Layer* LayerProfile::first_overflow() const { return first_of(layers, &Layer::overflows); }

const Layer* LayerProfile::first_drift() const {
  return first_of(layers, [](const Layer& layer) { return layer.drift >= notable_drift; });
}

std::string describe_overflow(const Layer& layer) {
  const auto [min, max] = layer.range_in_f32.value_or(ValueRange());
  const double extreme = -min > max ? min : max;
  if (std::abs(extreme) <= largest_half) {
    return layer.label() + " is the first op that has infinities or NaNs in fp16 and not in f32";
  }
  return fmt::format(
      "{} is the first op to overflow fp16: it reaches {:.6g}, and fp16 ends at {:g}",
      layer.label(), extreme, largest_half);
}

std::string summarize(const LayerProfile& profile) {
  const Layer* costliest = profile.costliest();
  const double percent = costliest == nullptr ? 0 : 100 * (costliest->time / profile.total_time());
  const std::string cost = costliest == nullptr
                               ? "No op takes time"
                               : fmt::format("The costliest op is {}, with {:.{}f}% of the time",
                                             costliest->label(), percent,
                                             percent < 1    ? 2
                                             : percent < 10 ? 1
                                                            : 0);
  return fmt::format("{}; {}.", cost, describe_precision(profile));
}

std::string format_drift(double drift) {
  if (!std::isfinite(drift)) return "∞";
  if (drift >= 0.1 && drift < 1000) return fmt::format("{:.0f}%", 100 * drift);
  return drift == 0 ? "0" : fmt::format("{:.2g}%", 100 * drift);
}

}  // namespace wattlab
