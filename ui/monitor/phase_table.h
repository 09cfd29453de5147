#pragma once

#include "core/lab/phases/phases.h"
#include "ui/monitor/figure_table.h"
#include "ui/monitor/readout.h"

namespace wattlab::ui {

/// A row for each phase on each device that has a sensor.
class PhaseTable : public FigureTable {
 public:
  PhaseTable();

  void show_phases(const std::vector<lab::Phase>& phases, const std::vector<ShownDevice>& devices);
};

}  // namespace wattlab::ui
