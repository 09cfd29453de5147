#include "core/telemetry/alerts.h"

#include <algorithm>

namespace wattlab::telemetry {

void AlertWatch::set_rules(const AlertRules& rules) {
  if (rules != rules_) episodes_.clear();
  rules_ = rules;
}

std::string AlertWatch::complaint(const Reading& reading, Metric metric) const {
  const std::optional<double> value = reading[metric];
  if (!value) return {};
  if (metric == Metric::throttle) {
    const unsigned watched = (rules_.throttling ? ~unsigned{Throttle::power} : 0U) |
                             (rules_.power_limit ? unsigned{Throttle::power} : 0U);
    const unsigned reasons = static_cast<unsigned>(std::clamp(*value, 0.0, 255.0)) & watched;
    return reasons == 0 ? "" : "was throttled: " + format_value(metric, reasons);
  }
  const bool is_over = metric == Metric::power ? rules_.power && Watts(*value) >= *rules_.power
                                               : rules_.celsius && *value >= *rules_.celsius;
  return is_over ? "reached " + format_value(metric, *value) : "";
}

std::vector<Alert> AlertWatch::update(std::span<const DeviceReport> devices) {
  constexpr Seconds raised_after(2);
  constexpr Seconds ended_after(5);
  std::vector<Alert> raised;
  for (const auto& [info, time, sample] : devices) {
    if (sample.state == DeviceState::late) continue;
    for (const Metric metric : {Metric::temperature, Metric::power, Metric::throttle}) {
      const std::string wrong = complaint(sample.reading, metric);
      if (wrong.empty()) {
        const auto known = episodes_.find({info.key(), metric});
        if (known == episodes_.end()) continue;
        const Episode& episode = known->second;
        if (!episode.alert || time - episode.last >= ended_after) episodes_.erase(known);
        continue;
      }
      Episode& episode = episodes_.try_emplace({info.key(), metric}, Episode{time}).first->second;
      episode.last = time;
      const double value = *sample.reading[metric];
      if (episode.alert ? value <= episode.peak : time - episode.first < raised_after) continue;
      const Alert alert{info.id, episode.first, wrong};
      if (!episode.alert) raised.push_back(alert);
      episode.alert = alert;
      episode.peak = value;
    }
  }
  return raised;
}

std::vector<Alert> AlertWatch::active() const {
  std::vector<Alert> alerts;
  for (const auto& [key, episode] : episodes_) {
    if (episode.alert) alerts.push_back(*episode.alert);
  }
  return alerts;
}

}  // namespace wattlab::telemetry
