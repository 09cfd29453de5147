#pragma once

#include "ui/monitor/figure_table.h"
#include "ui/monitor/readout.h"

namespace wattlab::ui {

/// The processes on some devices, each with a sparkline of its load.
class ProcessTable : public FigureTable {
 public:
  /// The latest load and memory, or the mean load and the peak memory over the range.
  enum class Figures { latest, of_range };

  ProcessTable();

  void show_processes(const telemetry::History& history, const std::vector<ShownDevice>& devices,
                      telemetry::TimeRange range, Figures figures);
};

}  // namespace wattlab::ui
