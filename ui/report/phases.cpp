#include "core/lab/phases/phase_text.h"
#include "ui/report/sections.h"
#include "ui/report/wording.h"

namespace wattlab::ui::report {

void add_phases(const lab::Phases& phases, Blocks& blocks) {
  constexpr std::size_t most_rows = 200;
  std::vector<lab::Phase> shown = phases.totals;
  std::vector<std::string> notes = notes_on(phases);
  if (shown.size() > most_rows) {
    notes.push_back(fmt::format("these are the longest {} of {} names", most_rows, shown.size()));
    std::ranges::sort(shown, std::greater(), &lab::Phase::time);
    shown.resize(most_rows);
  }
  Table table{{{"Phase"}, {"Count", true}, {"Time", true}, {"Device"}, {"Energy", true}}};
  for (const lab::Phase& phase : shown) {
    QStringList sums{to_qt(brief(phase.name)), QString::number(phase.count),
                     to_qt(wattlab::to_string(phase.time))};
    if (phase.devices.empty()) table.rows.push_back({sums + QStringList{"", ""}});
    for (const lab::PhaseEnergy& energy : phase.devices) {
      table.rows.push_back(
          {sums + QStringList{to_qt(brief(energy.device)), to_qt(brief(energy_text(energy)))}});
      sums = {"", " ", " "};
    }
  }
  add_table(std::move(table), blocks);
  for (const std::string& note : notes) blocks.emplace_back(Paragraph{to_qt(sentence(note)), true});
}

}  // namespace wattlab::ui::report
