#pragma once

#include <QWidget>
#include <memory>

#include "core/telemetry/sampler.h"

class QComboBox;
class QLayout;
class QPushButton;

namespace wattlab::lab {
struct Phase;
}

namespace wattlab::ui {

class Chart;
class DeviceGrid;
class FigureTable;
class LegendLine;
class PhaseTable;

/// A card for each device, linked charts, the figures of a selected range, phases and processes.
class MonitorTab : public QWidget {
  Q_OBJECT

 public:
  explicit MonitorTab(const std::shared_ptr<telemetry::Sampler>& sampler,
                      QWidget* parent = nullptr);
  /// For readings from elsewhere, such as a log or a session. It offers no choice of interval.
  explicit MonitorTab(std::shared_ptr<telemetry::History> history, QWidget* parent = nullptr);

  /// Shows all the readings, as they grow too, until the user zooms or pans.
  void set_stored();
  void show_band(telemetry::BandId band);
  /// Their table appears with the first.
  void show_phases(const std::vector<lab::Phase>& phases);
  std::optional<telemetry::TimeRange> selected_range() const;

 protected:
  void changeEvent(QEvent* event) override;

 private:
  QLayout* make_controls();
  void update_controls();
  void update_range();
  void update_details();
  void update_processes();

  std::shared_ptr<telemetry::History> history_;
  DeviceGrid* tiles_;
  Chart* chart_;
  FigureTable* range_;
  PhaseTable* phases_;
  FigureTable* processes_;
  QPushButton* live_;
  QComboBox* span_;
  QWidget* interval_controls_;
  QComboBox* interval_;
  LegendLine* notice_;
};

}  // namespace wattlab::ui
