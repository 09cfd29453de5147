#include "ui/monitor/readout.h"

#include <QDateTime>
#include <algorithm>
#include <cmath>
#include <ranges>

#include "ui/common/theme.h"
#include "ui/monitor/symbols.h"

namespace wattlab::ui {
namespace {

using telemetry::Metric;

const char* const dash = "–";

QString html(std::string_view text) { return to_qt(text).toHtmlEscaped(); }

QString swatch(const ShownDevice& device) {
  return "<span style='color:" + device.colour.name() + "'>" + device.symbol + "</span> " +
         device.id().toHtmlEscaped();
}

QString cell(const QString& rich_text) {
  return "<td align='right' style='white-space:pre; padding-left:10px'>" + rich_text + "</td>";
}

}  // namespace

QString ShownDevice::id() const { return to_qt(report.info.id); }

std::vector<ShownDevice> shown_devices(const telemetry::History& history) {
  std::vector<ShownDevice> devices;
  for (telemetry::DeviceReport& report : history.devices()) {
    const auto index = static_cast<int>(devices.size());
    devices.push_back({std::move(report), series_colour(index), series_symbol(index)});
  }
  return devices;
}

QString value_text(const telemetry::Reading& reading, Metric metric) {
  const std::optional<double> value = reading[metric];
  return value ? to_qt(telemetry::format_value(metric, *value)) : dash;
}

QString no_power_text(const std::vector<ShownDevice>& devices) {
  for (const ShownDevice& device : devices) {
    const auto& absences = device.report.sample.absences;
    const auto found = absences.find(Metric::power);
    if (found == absences.end()) continue;
    const bool has_command = found->second.remedy.find('\n') != std::string::npos;
    return "No power reading for " + device.id() + ". " + to_qt(found->second.summary()) +
           (has_command ? " “wattlab devices” prints the command." : "");
  }
  return {};
}

QString device_tooltip(const ShownDevice& device) {
  const telemetry::DeviceInfo& info = device.report.info;
  const telemetry::Sample& sample = device.report.sample;
  QString text = "<b>" + swatch(device) + "</b> " + html(info.name) + "<table>";
  for (const telemetry::MetricInfo& metric : telemetry::metrics()) {
    const auto absence = sample.absences.find(metric.metric);
    const bool is_absent = absence != sample.absences.end();
    if (!is_absent && !sample.reading[metric.metric]) continue;
    text += "<tr><td style='white-space:pre; padding-right:10px'>" + html(metric.label) +
            "</td><td>" +
            (is_absent ? "<i>" + html(absence->second.summary()) + "</i>"
                       : value_text(sample.reading, metric.metric)) +
            "</td></tr>";
  }
  constexpr std::size_t most_temperatures = 8;
  for (const auto& [name, celsius] : sample.temperatures | std::views::take(most_temperatures)) {
    text += "<tr><td style='white-space:pre; padding-right:10px'>Temperature: " + html(name) +
            "</td><td>" + html(format_value(Metric::temperature, celsius)) + "</td></tr>";
  }
  text += "</table><p>Read through " + html(info.source) + ".";
  if (sample.reading[Metric::power])
    text += " Power covers " + html(to_string(info.coverage)) +
            ". The Wh count from the first reading.";
  return text + "</p>";
}

QString moment_tooltip(const telemetry::History& history, const std::vector<ShownDevice>& devices,
                       const std::vector<Metric>& metrics, telemetry::Timestamp time) {
  const double wall = (time + history.wall_offset()).time_since_epoch().count();
  const QDateTime clock = QDateTime::fromMSecsSinceEpoch(std::llround(wall * 1e3));
  QString text = "<table><tr><td><b>" + clock.toString("HH:mm:ss.zzz") + "</b></td>";
  for (const Metric metric : metrics) text += cell(html(describe(metric).label));
  text += "</tr>";
  for (const ShownDevice& device : devices) {
    const telemetry::Reading reading = history.reading_at(device.key(), time);
    text += "<tr><td style='white-space:pre'>" + swatch(device) + "</td>";
    for (const Metric metric : metrics) text += cell(value_text(reading, metric));
    if (reading[Metric::throttle] > 0) {
      text += cell("throttled: " + value_text(reading, Metric::throttle));
    }
    text += "</tr>";
  }
  return text + "</table>";
}

RangeFigures range_figures(const telemetry::History& history, const ShownDevice& device,
                           telemetry::TimeRange range) {
  RangeFigures figures{false, dash, dash, dash, dash, "power not measured"};
  if (const auto use = history.summarize(device.key(), Metric::utilization, range)) {
    figures.utilization = Percent(use->mean());
    figures.mean_utilization = to_qt(format_value(Metric::utilization, use->mean()));
  }
  const auto power = history.summarize(device.key(), Metric::power, range);
  if (!power) return figures;
  // Within a single step the line is only drawn, not measured.
  constexpr int fine = 1000;
  const auto samples = history.trace(device.key(), Metric::power, range, fine);
  if (std::ranges::count_if(samples, [](auto point) { return point.x >= 0 && point.x <= fine; }) <
      2) {
    figures.remark = "too short for the sampling interval";
    return figures;
  }
  if (power->covered < device.report.info.power_window) {
    figures.remark = "shorter than the time over which the sensor averages";
    return figures;
  }
  figures.has_power = true;
  figures.power = *power;
  figures.energy = to_qt(wattlab::to_string(Joules(power->integral)));
  figures.mean_power = to_qt(format_value(Metric::power, power->mean()));
  figures.peak_power = to_qt(format_value(Metric::power, power->peak));
  const bool is_partial = power->covered < range.length() * 0.99;
  figures.remark = is_partial ? "measured for " + to_qt(wattlab::to_string(power->covered)) : "";
  return figures;
}

}  // namespace wattlab::ui
