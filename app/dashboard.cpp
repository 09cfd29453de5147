#include "app/dashboard.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

namespace wattlab::app {
namespace {

using telemetry::DeviceReport;
using telemetry::Metric;
using telemetry::Reading;

constexpr std::size_t most_readings = 400;

struct Gauge {
  Metric metric;
  std::string_view label;
  /// What a full bar stands for, where the device tells it.
  std::optional<Metric> limit;
};

constexpr std::array<Gauge, 3> gauges{{{Metric::power, "power", Metric::power_limit},
                                       {Metric::utilization, "util", std::nullopt},
                                       {Metric::memory_used, "memory", Metric::memory_total}}};

const char* bar_of(double share) {
  constexpr std::array bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  return bars.at(std::lround(std::clamp(share, 0.0, 1.0) * (bars.size() - 1)));
}

/// The latest is at the right, and a missing reading is a blank.
std::string sparkline(const std::deque<Reading>& readings, const Gauge& gauge, int width) {
  const auto shown = std::clamp<std::ptrdiff_t>(width, 0, std::ssize(readings));
  const std::ranges::subrange recent(readings.end() - shown, readings.end());
  double top = gauge.metric == Metric::utilization ? 100 : 0;
  if (gauge.limit) top = readings.back()[*gauge.limit].value_or(0);
  for (const Reading& reading : recent) top = std::max(top, reading[gauge.metric].value_or(0));
  std::string line(std::max<std::ptrdiff_t>(width - shown, 0), ' ');
  line.reserve(line.size() + 3 * shown);
  for (const Reading& reading : recent) {
    const std::optional<double> value = reading[gauge.metric];
    const double share = value && *value > 0 ? *value / top : 0;
    line += value ? bar_of(share) : " ";
  }
  return line;
}

std::string value_text(const Reading& reading, Metric metric) {
  return reading[metric] ? format_value(metric, *reading[metric]) : "-";
}

/// Empty for a device that is working at full speed.
std::string state_text(const telemetry::Sample& sample) {
  if (sample.state != telemetry::DeviceState::active) return std::string(to_string(sample.state));
  if (!(sample.reading[Metric::throttle] > 0)) return {};
  return "throttled: " + value_text(sample.reading, Metric::throttle);
}

/// The cores, the temperatures and the busiest processes, a line each.
std::vector<std::string> details(const telemetry::Sample& sample, int columns) {
  constexpr std::size_t most_processes = 3;
  std::vector<std::string> lines;
  const auto in_a_line = static_cast<std::size_t>(std::max(columns - 10, 1));
  for (std::size_t core = 0; core < sample.core_loads.size(); ++core) {
    if (core % in_a_line == 0) lines.emplace_back(core == 0 ? "  cores  " : "         ");
    const std::optional<Percent>& load = sample.core_loads[core];
    lines.back() += load ? bar_of(load->value / 100) : " ";
  }
  if (sample.temperatures.size() > 1) {
    lines.emplace_back("  temp ");
    for (const auto& [name, celsius] : sample.temperatures)
      lines.back() += fmt::format("  {} {}", name, format_value(Metric::temperature, celsius));
  }
  if (!sample.processes) return lines;
  std::vector<telemetry::ProcessUse> busiest = *sample.processes;
  std::ranges::sort(busiest, std::greater(), [](const telemetry::ProcessUse& process) {
    return std::tuple(process.share, process.memory_bytes, -process.pid);
  });
  lines.emplace_back(busiest.empty() ? "  top    -" : "  top  ");
  for (const auto& [pid, name, bytes, share] : busiest | std::views::take(most_processes)) {
    lines.back() += fmt::format("  {}[{}]", name, pid);
    if (share) lines.back() += fmt::format(" {:.{}f}%", share->value, share->value < 9.95 ? 1 : 0);
    if (bytes) lines.back() += ' ' + format_bytes(*bytes);
  }
  return lines;
}

}  // namespace

void Dashboard::add(const telemetry::Tick& tick) {
  devices_ = tick.devices;
  for (const DeviceReport& device : devices_) {
    Past& past = pasts_[device.info.key()];
    // As in a history, a late answer is no gap.
    const bool is_late = device.sample.state == telemetry::DeviceState::late;
    if (is_late && !tick.follows_gap && !past.readings.empty()) continue;
    const std::optional<double> power = device.sample.reading[Metric::power];
    const std::optional<double> before =
        past.readings.empty() ? std::nullopt : past.readings.back()[Metric::power];
    if (power && before && !tick.follows_gap) {
      past.energy = past.energy.value_or(Joules()) +
                    Joules((*power + *before) / 2 * Seconds(device.time - past.latest).count());
    }
    past.latest = device.time;
    past.readings.push_back(device.sample.reading);
    if (past.readings.size() > most_readings) past.readings.pop_front();
  }
}

std::vector<std::string> Dashboard::tile(const DeviceReport& device, int columns) const {
  constexpr int room_for_text = 34;
  const Reading& reading = device.sample.reading;
  const Past& past = pasts_.at(device.info.key());
  std::vector<std::string> heading{device.info.id, fmt::format("{:.32}", device.info.name)};
  for (const Metric metric : {Metric::temperature, Metric::clock}) {
    if (reading[metric]) heading.push_back(value_text(reading, metric));
  }
  if (past.energy) heading.push_back(telemetry::format_watt_hours(*past.energy) + " so far");
  heading.push_back(state_text(device.sample));
  std::erase(heading, "");
  std::vector<std::string> lines{fmt::to_string(fmt::join(heading, "  "))};
  for (const Gauge& gauge : gauges) {
    if (std::ranges::none_of(past.readings, [&](auto& one) { return !!one[gauge.metric]; }))
      continue;
    const bool has_limit = gauge.limit && reading[*gauge.limit];
    lines.push_back(fmt::format("  {:<6} {} {:>9}{}", gauge.label,
                                sparkline(past.readings, gauge, columns - room_for_text),
                                value_text(reading, gauge.metric),
                                has_limit ? " of " + value_text(reading, *gauge.limit) : ""));
  }
  return lines;
}

std::string Dashboard::row(const DeviceReport& device, int columns) const {
  constexpr int room_for_text = 56;
  const Reading& reading = device.sample.reading;
  const Gauge& gauge = gauges.at(reading[Metric::power] ? 0 : 1);
  return fmt::format(
      "{:<9} {} {:>8} {:>4} {:>9} {:>6} {}", device.info.id,
      sparkline(pasts_.at(device.info.key()).readings, gauge, columns - room_for_text),
      value_text(reading, Metric::power), value_text(reading, Metric::utilization),
      value_text(reading, Metric::memory_used), value_text(reading, Metric::temperature),
      state_text(device.sample));
}

std::vector<std::string> Dashboard::lines(TerminalSize size) const {
  const auto most = static_cast<std::size_t>(std::max(size.rows - 1, 1));
  std::vector<std::string> all;
  std::vector<std::string> in_detail;
  for (const DeviceReport& device : devices_) {
    std::vector<std::string> lines = tile(device, size.columns);
    if (in_detail.size() <= most) {
      std::ranges::copy(lines, std::back_inserter(in_detail));
      std::ranges::move(details(device.sample, size.columns), std::back_inserter(in_detail));
      in_detail.emplace_back();
    }
    std::ranges::move(lines, std::back_inserter(all));
  }
  if (in_detail.size() <= most) all = std::move(in_detail);
  if (all.size() > most) {
    all.clear();
    for (const DeviceReport& device : devices_) all.push_back(row(device, size.columns));
  }
  if (all.size() > most) {
    all.resize(most);
    all.back() = fmt::format("and {} more", devices_.size() - most + 1);
  }
  for (std::string& line : all) {
    // A device's name is the driver's text, which must not move the cursor.
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
    // Cutting is slow, and seldom needed. Each character has one byte that continues no other.
    const auto length = std::ranges::count_if(line, [](char c) { return (c & 0xC0) != 0x80; });
    if (length >= size.columns) line = fmt::format("{:.{}}", line, std::max(size.columns - 1, 1));
  }
  return all;
}

}  // namespace wattlab::app
