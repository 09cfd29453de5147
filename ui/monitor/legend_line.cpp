#include "ui/monitor/legend_line.h"

#include <QAccessible>
#include <QEvent>
#include <QPainter>

#include "ui/common/widgets.h"
#include "ui/monitor/symbols.h"

namespace wattlab::ui {

LegendLine::LegendLine(QWidget* parent) : QWidget(parent) {
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
}

void LegendLine::set_parts(std::vector<Part> parts) {
  if (parts == parts_) return;
  parts_ = std::move(parts);
  if (QAccessible::isActive()) setAccessibleDescription(text());
  update();
}

QString LegendLine::text() const {
  QStringList lines;
  for (const Part& part : parts_) lines << part.text;
  return lines.join('\n');
}

QSize LegendLine::sizeHint() const { return {0, fontMetrics().height() + 2}; }

bool LegendLine::event(QEvent* event) {
  if (event->type() == QEvent::ToolTip) setToolTip(plain_tooltip(text()));
  return QWidget::event(event);
}

void LegendLine::paintEvent(QPaintEvent* /*event*/) {
  // Parts start at multiples of this, so that a changing digit seldom moves those after it.
  constexpr int grid = 48;
  QPainter painter(this);
  int x = 0;
  for (const Part& part : parts_) {
    const bool is_last = &part == &parts_.back();
    const int needed = symbol_width + fontMetrics().horizontalAdvance(part.text);
    painter.setPen(palette().color(QPalette::WindowText));
    if (x > 0 && x + (is_last ? grid : needed + 2 * grid) > width()) {
      painter.drawText(QRect(x, 0, width() - x, height()), Qt::AlignVCenter, "…");
      break;
    }
    if (part.swatch.isValid()) {
      draw_symbol(painter, QPointF(x + 5, height() / 2.0), part.symbol, part.swatch);
      x += symbol_width;
    }
    painter.setPen(palette().color(QPalette::WindowText));
    const QString shown = fontMetrics().elidedText(part.text, Qt::ElideRight, width() - x);
    painter.drawText(QRect(x, 0, width() - x, height()), Qt::AlignVCenter | Qt::TextSingleLine,
                     shown);
    x = (x + fontMetrics().horizontalAdvance(shown) + 12) / grid * grid + grid;
  }
}

}  // namespace wattlab::ui
