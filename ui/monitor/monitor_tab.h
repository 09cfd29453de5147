#pragma once

#include <QJsonObject>
#include <QWidget>
#include <memory>

#include "core/telemetry/sampler.h"

class QComboBox;
class QHBoxLayout;
class QMenu;
class QPushButton;
class QScrollArea;

namespace wattlab::lab {
struct Phase;
}

namespace wattlab::ui {

class Alerts;
class Chart;
class DeviceGrid;
class LegendLine;
class MonitorDetails;

/// A tile for each device, linked charts, and the details beside them.
class MonitorTab : public QWidget {
  Q_OBJECT

 public:
  explicit MonitorTab(const std::shared_ptr<telemetry::Sampler>& sampler,
                      QWidget* parent = nullptr);
  /// For readings from elsewhere, such as a log or a session. It has no interval, no alerts and no
  /// compact window.
  explicit MonitorTab(std::shared_ptr<telemetry::History> history, QWidget* parent = nullptr);

  /// Shows all the readings, as they grow too, until the user zooms or pans.
  void set_stored();
  void show_band(telemetry::BandId band);
  /// Their table appears with the first.
  void show_phases(const std::vector<lab::Phase>& phases);
  std::optional<telemetry::TimeRange> selected_range() const;

  /// The user's choice of charts and alerts.
  QJsonObject choices() const;
  /// What is missing or damaged has its default.
  void restore(const QJsonObject& choices);

  QSize minimumSizeHint() const override;

 signals:
  void alert_raised(const QString& text);

 protected:
  void changeEvent(QEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  void add_controls();
  void add_live_controls(const std::shared_ptr<telemetry::Sampler>& sampler);
  void fill_chart_menu(QMenu& menu);
  void show_compact_window();
  void update_controls();
  void update_tiles();

  std::shared_ptr<telemetry::History> history_;
  DeviceGrid* tiles_;
  QScrollArea* tile_area_;
  Chart* chart_;
  MonitorDetails* details_;
  QHBoxLayout* controls_;
  QPushButton* live_;
  QComboBox* span_;
  LegendLine* notice_;
  /// Shown while there is no fault to tell of.
  QString hint_;
  /// Null for readings from elsewhere.
  Alerts* alerts_ = nullptr;
  /// It has no parent, or it would be minimized with the main window.
  std::unique_ptr<QWidget> compact_;
};

}  // namespace wattlab::ui
