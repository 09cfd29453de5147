#include <QPainter>
#include <map>

#include "core/lab/phases/phase_text.h"
#include "ui/report/sections.h"
#include "ui/report/wording.h"

namespace wattlab::ui::report {
namespace {

/// A row for each name and a bar for each span, so that order and nesting can be seen.
Drawing span_chart(const lab::Phases& phases) {
  constexpr std::size_t most_rows = 16;
  constexpr int row_height = 20;
  constexpr int name_width = 130;
  constexpr double bars_width = page_width - name_width - 4;
  const Seconds end = std::ranges::max(phases.spans, {}, &lab::PhaseSpan::end).end;
  const double scale = end > Seconds(0) ? bars_width / end.count() : 0;
  std::map<std::size_t, int> rows;
  QStringList names;
  std::map<std::pair<int, int>, QRectF> bars;
  for (const lab::PhaseSpan& span : phases.spans) {
    if (span.phase >= phases.totals.size()) continue;
    if (!rows.contains(span.phase)) {
      if (rows.size() == most_rows) continue;
      rows.emplace(span.phase, names.size());
      names << to_qt(brief(phases.totals[span.phase].name));
    }
    const int row = rows[span.phase];
    const double left = std::clamp(span.begin.count() * scale, 0.0, bars_width - 1);
    const double width = std::max(span.end.count() * scale - left - 1, 1.0);
    // Spans that begin in one pixel share a bar.
    bars[{row, qRound(left)}] |=
        QRectF(name_width + left, row * row_height + 3, width, row_height - 6);
  }
  const int height = static_cast<int>(names.size()) * row_height;
  const auto paint = [=](QPainter& painter) {
    for (const auto& [place, bar] : bars) painter.fillRect(bar, tone(Tone::accent));
    painter.setPen(tone(Tone::muted));
    painter.setFont(scaled_font(0.9));
    for (int row = 0; row < names.size(); ++row) {
      const QRect cell(0, row * row_height, name_width - 8, row_height);
      painter.drawText(cell, Qt::AlignRight | Qt::AlignVCenter | Qt::TextSingleLine,
                       painter.fontMetrics().elidedText(names[row], Qt::ElideMiddle, cell.width()));
    }
    const QRect axis(name_width, height, qRound(bars_width), row_height);
    painter.drawLine(axis.topLeft(), axis.topRight());
    painter.drawText(axis, Qt::AlignLeft | Qt::AlignVCenter, "0 s");
    painter.drawText(axis, Qt::AlignRight | Qt::AlignVCenter, to_qt(wattlab::to_string(end)));
  };
  return {rows.size() < phases.totals.size() ? "When the first phases ran" : "When each phase ran",
          {page_width, height + row_height},
          paint};
}

}  // namespace

void add_phases(const lab::Phases& phases, Blocks& blocks) {
  if (!phases.spans.empty()) blocks.emplace_back(Charts{{span_chart(phases)}});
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
