#include "ui/data/line_view.h"

#include <QPainter>

#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

/// Above and below the line, for the signs of values that are not finite.
constexpr double sign_room = 9;

}  // namespace

LineView::LineView() : ZoomCanvas("Line", "Wheel or + − to zoom, drag to pan, 0 to see all") {
  setObjectName("line");
}

double LineView::y_of(double value, const Extent& range) const {
  const QRectF area = QRectF(plot()).adjusted(0, sign_room, 0, -sign_room);
  return area.bottom() - range.share_of(value) * area.height();
}

void LineView::draw_frame(QPainter& painter) const {
  Extent range;
  for (const Extent& cell : frame().extents) range.add(cell);
  const QRect area = plot();
  const std::vector<Tick> ticks = ticks_within(range, area.height() / (3 * fontMetrics().height()),
                                               slice().values().are_integers() ? 1 : 0);
  for (const Tick& tick : ticks) rule(painter, area, y_of(tick.value, range));
  label_columns(painter);

  painter.setClipRect(area);
  const bool exact = frame().extents.size() == frame().region.columns.count;
  exact ? draw_points(painter, range) : draw_bars(painter, range);
  if (range.has_special()) draw_specials(painter);
  for (const Tick& tick : ticks) label_within(painter, area, y_of(tick.value, range), tick.label);
  if (marked()) {
    painter.fillRect(QRectF(box_of(*marked()).center().x() - 0.5, area.top(), 1, area.height()),
                     palette().text());
  }
}

void LineView::draw_points(QPainter& painter, const Extent& range) const {
  const QRectF area = area_of(frame().region);
  const double step = area.width() / frame().region.cells.width();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(QPen(tone(Tone::accent), 1));
  painter.setBrush(tone(Tone::accent));
  std::optional<QPointF> before;
  double x = area.left() - step / 2;
  for (const Extent& cell : frame().extents) {
    x += step;
    if (!cell.has_finite()) {
      before.reset();
      continue;
    }
    const QPointF point(x, y_of(cell.low, range));
    if (before) painter.drawLine(*before, point);
    if (step >= 8 || !before) painter.drawEllipse(point, 2, 2);
    before = point;
  }
  painter.setRenderHint(QPainter::Antialiasing, false);
}

void LineView::draw_bars(QPainter& painter, const Extent& range) const {
  const QRectF area = area_of(frame().region);
  const double step = area.width() / frame().region.cells.width();
  const QColor colour = tone(Tone::accent);
  Extent before;
  double x = area.left();
  for (const Extent& cell : frame().extents) {
    if (cell.has_finite()) {
      // Stretched to meet the bar before it.
      const bool joins = before.has_finite();
      const double top = y_of(joins ? std::max(cell.high, before.low) : cell.high, range);
      const double bottom = y_of(joins ? std::min(cell.low, before.high) : cell.low, range);
      painter.fillRect(QRectF(x, top - 0.75, std::max(step, 1.0), bottom - top + 1.5), colour);
    }
    before = cell;
    x += step;
  }
}

void LineView::draw_specials(QPainter& painter) const {
  const QRectF area = area_of(frame().region);
  const double step = area.width() / frame().region.cells.width();
  const QRectF bounds = plot();
  painter.setPen(QPen(tone(Tone::bad), 1));
  painter.setBrush(tone(Tone::bad));
  const auto triangle = [&](double x, double tip, double base) {
    painter.drawPolygon(QPolygonF({{x, tip}, {x - 3, base}, {x + 3, base}}));
  };
  double x = area.left() - step / 2;
  for (const Extent& cell : frame().extents) {
    x += step;
    if (cell.plus_infinity) triangle(x, bounds.top(), bounds.top() + 6);
    if (cell.minus_infinity) triangle(x, bounds.bottom() - 1, bounds.bottom() - 7);
    if (!cell.nan) continue;
    painter.drawLine(QPointF(x - 3, bounds.top()), QPointF(x + 3, bounds.top() + 6));
    painter.drawLine(QPointF(x + 3, bounds.top()), QPointF(x - 3, bounds.top() + 6));
  }
  painter.setClipping(false);
  if (readout().isEmpty() && !underMouse() && !hasFocus()) {
    painter.drawText(QRectF(bounds.left(), 2, bounds.width(), fontMetrics().height()),
                     Qt::AlignRight, "× NaN   ▲ +∞   ▼ −∞");
  }
  painter.setClipping(true);
}

}  // namespace wattlab::ui
