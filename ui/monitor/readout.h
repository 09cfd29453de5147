#pragma once

#include <QColor>
#include <QString>
#include <QStringList>
#include <vector>

#include "core/telemetry/history/history.h"

/// Readings as the window words them.
namespace wattlab::ui {

/// A device as it is drawn, with the same colour and symbol everywhere.
struct ShownDevice {
  telemetry::DeviceReport report;
  QColor colour;
  QString symbol;

  const std::string& key() const { return report.info.key(); }
  QString id() const;
};
std::vector<ShownDevice> shown_devices(const telemetry::History& history);

/// A dash where it is absent.
QString value_text(const telemetry::Reading& reading, telemetry::Metric metric);
/// Why none of `devices` gives power, and what would.
QString no_power_text(const std::vector<ShownDevice>& devices);

/// Rich text: every reading, and the reason for each that is absent.
QString device_tooltip(const ShownDevice& device);
/// Rich text: a row for each device with its `metrics` at `time`.
QString moment_tooltip(const telemetry::History& history, const std::vector<ShownDevice>& devices,
                       const std::vector<telemetry::Metric>& metrics, telemetry::Timestamp time);

/// What one device did in a range. A figure that was not measured is a dash.
struct RangeFigures {
  bool has_power = false;
  QString energy;
  QString mean_power;
  QString peak_power;
  QString mean_utilization;
  /// Says so if the figures cover only part of the range, or none.
  QString remark;
  telemetry::Summary power;
  Percent utilization;
};
RangeFigures range_figures(const telemetry::History& history, const ShownDevice& device,
                           telemetry::TimeRange range);

}  // namespace wattlab::ui
