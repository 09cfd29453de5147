#include <QPaintEngine>
#include <QPainter>
#include <QPainterPath>
#include <algorithm>
#include <cmath>
#include <map>

#include "ui/common/theme.h"
#include "ui/monitor/chart.h"
#include "ui/monitor/symbols.h"

namespace wattlab::ui {
namespace {

using telemetry::TracePoint;
using Stretch = std::vector<TracePoint>;

/// The point at `x` on the line between two others.
TracePoint cut(const TracePoint& from, const TracePoint& to, float x) {
  const float part = (x - from.x) / (to.x - from.x);
  return {x, std::lerp(from.low, to.low, part), std::lerp(from.high, to.high, part), true};
}

/// The unbroken parts of a trace, cut to the plot's width.
std::vector<Stretch> stretches_of(std::span<const TracePoint> points, float width) {
  std::vector<Stretch> all;
  for (const TracePoint& point : points) {
    if (!point.joined || all.empty()) all.emplace_back();
    all.back().push_back(point);
  }
  std::erase_if(all, [&](const Stretch& one) { return one.back().x < 0 || one.front().x > width; });
  for (Stretch& one : all) {
    while (one.front().x < 0 && one[1].x < 0) one.erase(one.begin());
    if (one.front().x < 0) one.front() = cut(one[0], one[1], 0);
    while (one.back().x > width && one.end()[-2].x > width) one.pop_back();
    if (one.back().x > width) one.back() = cut(one.end()[-2], one.back(), width);
  }
  return all;
}

/// Leaves out the middle of a level run, and digits that nobody could see.
void extend(QPolygonF& line, QPointF point) {
  point = QPointF(std::round(point.x() * 10), std::round(point.y() * 10)) / 10;
  const qsizetype size = line.size();
  if (size >= 2 && line[size - 1].y() == point.y() && line[size - 2].y() == point.y())
    line.removeLast();
  line << point;
}

/// Where a column holds several samples, the line becomes a ribbon from the least to the greatest.
void draw_outline(QPainter& painter, const QRect& area, double top, const Trace& trace) {
  painter.setRenderHint(QPainter::Antialiasing);
  QPainterPath lines;
  QPainterPath ribbons;
  for (const Stretch& stretch : stretches_of(trace.points, static_cast<float>(area.width()))) {
    QPolygonF line;
    for (const TracePoint& point : stretch) extend(line, place_in(area, top, point.x, point.high));
    const bool is_thin =
        std::ranges::all_of(stretch, [](const TracePoint& one) { return one.low == one.high; });
    for (auto point = stretch.rbegin(); !is_thin && point != stretch.rend(); ++point)
      extend(line, place_in(area, top, point->x, point->low));
    if (line.size() == 1) line << line.front() + QPointF(0.1, 0);
    (is_thin ? lines : ribbons).addPolygon(line);
  }
  painter.setPen(QPen(trace.colour, trace.dashed ? 0.8 : 1.3,
                      trace.dashed ? Qt::DashLine : Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
  painter.setBrush(Qt::NoBrush);
  if (!lines.isEmpty()) painter.drawPath(lines);
  QColor fill = trace.colour;
  fill.setAlphaF(0.3F);
  painter.setBrush(fill);
  if (!ribbons.isEmpty()) painter.drawPath(ribbons);
}

/// One shape for each colour, however many shades there are.
void draw_shades(QPainter& painter, const QRect& area, std::span<const Shade> shades) {
  std::map<QRgb, QRegion> regions;
  for (const Shade& shade : shades) {
    regions[shade.colour.rgba()] +=
        QRect(shade.left, area.top(), shade.right - shade.left, area.height());
  }
  for (const auto& [colour, region] : regions) {
    QPainterPath path;
    path.addRegion(region);
    painter.fillPath(path, QColor::fromRgba(colour));
  }
}

struct LegendEntry {
  QRect rect;
  QString text;
  const ShownDevice* device;
};

std::vector<LegendEntry> lay_out_legend(const std::vector<ShownDevice>& devices,
                                        const QFontMetrics& metrics, int left, int right) {
  constexpr std::size_t most_named = 4;
  std::vector<LegendEntry> entries;
  QPoint corner(left, 4);
  for (const ShownDevice& device : devices) {
    const QString name = devices.size() <= most_named ? to_qt(device.report.info.name) : QString();
    const QString text = metrics.elidedText((device.id() + ' ' + name).simplified(), Qt::ElideRight,
                                            right - left - symbol_width);
    const QSize size(symbol_width + metrics.horizontalAdvance(text) + 16, metrics.height() + 2);
    if (corner.x() > left && corner.x() + size.width() > right)
      corner = {left, corner.y() + size.height()};
    entries.push_back({{corner, size}, text, &device});
    corner.rx() += size.width();
  }
  return entries;
}

}  // namespace

Drawing Chart::drawing() {
  if (plots_.empty()) return {};
  const auto legend = [this] {
    return lay_out_legend(devices_, QFontMetrics(small_font()), plot_left(), width());
  };
  const int legend_height = legend().back().rect.bottom() + 2;
  const QSize whole = size() + QSize(0, legend_height);
  return {accessibleName(), whole, [this, legend, legend_height, whole](QPainter& painter) {
            painter.save();
            painter.fillRect(QRect({}, whole), palette().color(QPalette::Base));
            painter.setFont(small_font());
            for (const auto& [rect, text, device] : legend()) {
              draw_symbol(painter, QPointF(rect.left() + 5, rect.center().y() + 1), device->symbol,
                          device->colour);
              painter.setPen(palette().color(QPalette::Text));
              painter.drawText(rect.adjusted(symbol_width, 0, 0, 0), Qt::AlignVCenter, text);
            }
            painter.translate(0, legend_height);
            paint_vectors(painter);
            painter.restore();
          }};
}

void Chart::paint_vectors(QPainter& painter) {
  if (style_ != Style::ribbon)
    axes_.draw(painter, size(), small_font(), frame_.areas, frame_.times);
  draw_words(painter);
  bands_.draw_labels(painter);
  for (std::size_t index = 0; index < plots_.size(); ++index) {
    const Plot& plot = plots_[index];
    const QRect& area = frame_.areas[index].rect;
    draw_throttling(painter, plot.metric, area);
    if (painter.paintEngine()->type() == QPaintEngine::Raster) {
      draw_traces(painter, area, plot.top, plot.traces, shades());
    } else {
      draw_shades(painter, area, shades());
      for (const Trace& trace : plot.traces) draw_outline(painter, area, plot.top, trace);
    }
    draw_symbols(painter, area, plot.top, plot.traces);
  }
}

}  // namespace wattlab::ui
