#include "ui/monitor/phase_table.h"

#include "core/lab/phases/phase_text.h"
#include "ui/common/theme.h"

namespace wattlab::ui {

PhaseTable::PhaseTable()
    : FigureTable({{tr("Phase")}, {tr("Count"), true}, {tr("Time"), true}, {tr("Energy"), true}}) {
  setObjectName("phases");
  setAccessibleName(tr("Phases of the latest program"));
}

void PhaseTable::show_phases(const std::vector<lab::Phase>& phases,
                             const std::vector<ShownDevice>& devices) {
  std::vector<Row> rows;
  for (const lab::Phase& phase : phases) {
    const Row sums{.cells = {{to_qt(phase.name)},
                             {QString::number(phase.count), static_cast<double>(phase.count)},
                             {to_qt(wattlab::to_string(phase.time)), phase.time.count()},
                             {tr("no sensor")}}};
    if (phase.devices.empty()) rows.push_back(sums);
    for (const lab::PhaseEnergy& energy : phase.devices) {
      Row& row = rows.emplace_back(sums);
      const std::string which = phase.devices.size() > 1 ? energy.device + ": " : "";
      row.cells.back() = {to_qt(which + energy_text(energy)),
                          energy.energy ? energy.energy->estimate.value : -1};
      const auto device = std::ranges::find(devices, to_qt(energy.device), &ShownDevice::id);
      if (device == devices.end()) continue;
      row.colour = device->colour;
      row.symbol = device->symbol;
    }
  }
  set_rows(std::move(rows));
}

}  // namespace wattlab::ui
