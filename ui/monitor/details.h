#pragma once

#include <QElapsedTimer>
#include <QSplitter>
#include <QTimer>
#include <memory>

#include "core/telemetry/history/history.h"

namespace wattlab::lab {
struct Phase;
}

namespace wattlab::ui {

class Chart;
class CoreBars;
class FigureTable;
class PhaseTable;
class ProcessTable;

/// The column beside the charts: the selected range, phases, processes, cores and temperatures of
/// the devices that are charted. Each part appears once it has something to show.
class MonitorDetails : public QSplitter {
  Q_OBJECT

 public:
  MonitorDetails(std::shared_ptr<telemetry::History> history, const Chart& chart);

  void show_phases(const std::vector<lab::Phase>& phases);

 private:
  void follow_chart();
  void show_range();
  void show_processes();
  void show_cores();
  void show_temperatures();

  std::shared_ptr<telemetry::History> history_;
  const Chart& chart_;
  FigureTable* range_;
  PhaseTable* phases_;
  ProcessTable* processes_;
  CoreBars* cores_;
  FigureTable* temperatures_;
  /// What the tables were last filled for, apart from the passing of time.
  std::tuple<std::optional<telemetry::TimeRange>, QStringList, QColor> subject_;
  std::pair<telemetry::Timestamp, Seconds> view_;
  QElapsedTimer processes_shown_;
  QElapsedTimer sensors_shown_;
  QTimer zoom_ended_;
};

}  // namespace wattlab::ui
