#pragma once

#include <QRect>
#include <QString>
#include <memory>
#include <vector>

#include "core/telemetry/history/series.h"

class QCustomPlot;
class QFont;
class QImage;
class QPainter;

namespace wattlab::ui {

struct TickMark {
  /// From 0 to 1 along its axis.
  double place;
  QString label;

  bool operator==(const TickMark&) const = default;
};
using TickMarks = std::vector<TickMark>;

/// A round number no less than `largest`, at which an axis that starts from 0 can end.
double axis_top(telemetry::Metric metric, double largest);
/// Marks from 0 to `top` in about that many steps, each with its unit.
TickMarks value_marks(telemetry::Metric metric, double top, int steps);
/// "−30 s" … "now", for an axis `width` pixels wide.
TickMarks marks_before_now(Seconds span, int width);
/// Local times of day.
TickMarks clock_marks(telemetry::TimeRange range, int width);

struct PlotArea {
  QRect rect;
  TickMarks values;

  bool operator==(const PlotArea&) const = default;
};

/// Draws the grids and axes of plots that share a time axis, which is labelled under the last.
class Axes {
 public:
  Axes();
  ~Axes();

  void draw(QImage& image, QSize size, const QFont& font, const std::vector<PlotArea>& areas,
            const TickMarks& times);

  /// As vectors.
  void draw(QPainter& painter, QSize size, const QFont& font, const std::vector<PlotArea>& areas,
            const TickMarks& times);

 private:
  void arrange(QSize size, const QFont& font, const std::vector<PlotArea>& areas,
               const TickMarks& times);

  std::unique_ptr<QCustomPlot> plot_;
};

}  // namespace wattlab::ui
