#include <algorithm>
#include <ranges>

#include "core/backend/devices.h"
#include "core/base/text.h"
#include "core/session/timeline.h"
#include "ui/report/findings.h"
#include "ui/report/wording.h"

namespace wattlab::ui::report {

using session::Session;
using telemetry::Metric;

std::optional<telemetry::Summary> summary_of(const session::DeviceLog& log, Metric metric) {
  const std::optional<telemetry::Summary> summary = session::summarize(log, metric);
  // A mean over a second says little about any shorter time.
  const Seconds shortest = metric == Metric::power ? log.info.power_window : Seconds(0);
  return summary && summary->covered >= shortest ? summary : std::nullopt;
}

std::optional<session::TimeRange> span_of(const Session& session) {
  std::optional<session::TimeRange> all;
  for (const session::DeviceLog& log : session.devices) {
    if (log.times.size() < 2) continue;
    if (!all) all = {log.times.front(), log.times.back()};
    all = {std::min(all->begin, log.times.front()), std::max(all->end, log.times.back())};
  }
  return all ? all : session::extent(session);
}

Conclusion powerless_finding(const Session& session, Seconds length) {
  if (std::ranges::any_of(session.devices,
                          [](auto& log) { return log.columns.contains(Metric::power); }))
    return finding("The readings of power cover too short a time to give an energy.", {},
                   Tone::muted);
  Sentences details;
  for (const session::DeviceLog& log : session.devices | std::views::take(most_findings)) {
    if (const auto use = summary_of(log, Metric::utilization)) {
      details.push_back(fmt::format("{} was {} busy on average.", brief(log.info.id),
                                    format_value(Metric::utilization, use->mean())));
    }
    if (const auto why = log.absences.find(Metric::power); why != log.absences.end())
      details.push_back(sentence(brief(why->second.reason, longest_reason)));
  }
  return finding(fmt::format("No power was measured in these {}.", duration_text(length)), details,
                 Tone::muted);
}

std::optional<Conclusion> power_finding(const Session& session, Seconds length) {
  std::vector<std::pair<const session::DeviceLog*, telemetry::Summary>> powers;
  for (const session::DeviceLog& log : session.devices) {
    if (const auto power = summary_of(log, Metric::power)) powers.emplace_back(&log, *power);
  }
  if (powers.empty()) return std::nullopt;
  std::ranges::sort(powers, {},
                    [](auto& one) { return std::pair(-one.second.integral, one.first); });
  Sentences details;
  Joules total;
  // Only GPUs are added up, since a battery or a package may include another device.
  bool all_gpus = true;
  for (const auto& [log, power] : powers) {
    total += Joules(power.integral);
    all_gpus = all_gpus && (log->info.coverage == telemetry::Coverage::card ||
                            log->info.coverage == telemetry::Coverage::module);
    if (powers.size() > most_findings && log != powers.front().first && log != powers.back().first)
      continue;
    details.push_back(fmt::format(
        "{} {} {} mean and {} peak{}.", powers.size() == 1 ? "It" : brief(log->info.id),
        powers.size() == 1 ? "drew" : "used " + wattlab::to_string(Joules(power.integral)) + ", at",
        wattlab::to_string(Watts(power.mean())), wattlab::to_string(Watts(power.peak)),
        power.covered < length * 0.9 ? "; it was measured for only " + duration_text(power.covered)
                                     : ""));
  }
  if (powers.size() > most_findings) details.emplace_back("The others lie between these two.");
  const auto is_silent_gpu = [](const session::DeviceLog& log) {
    return log.info.vendor != lab::device_kind(lab::cpu_device)->vendor &&
           log.info.coverage == telemetry::Coverage::card && !log.columns.contains(Metric::power);
  };
  if (const auto silent = std::ranges::count_if(session.devices, is_silent_gpu); silent > 0) {
    details.push_back(
        fmt::format("That leaves out {}{}, which gave no power.",
                    brief(std::ranges::find_if(session.devices, is_silent_gpu)->info.id),
                    silent > 1 ? " and " + counted(silent - 1, "other GPU") : ""));
  }
  const auto& [first, most] = powers.front();
  const std::string used =
      all_gpus && powers.size() > 1
          ? fmt::format("{} GPUs used {} in all", powers.size(), wattlab::to_string(total))
          : fmt::format("{} used {}", device_label(first->info.id, first->info.name),
                        wattlab::to_string(Joules(most.integral)));
  return finding(fmt::format("In {}, {}.", duration_text(length), used), details);
}

}  // namespace wattlab::ui::report
