#pragma once

#include <QPolygonF>
#include <QStringList>
#include <optional>
#include <string>
#include <vector>

#include "ui/common/theme.h"

namespace wattlab::ui {

/// What a Plot draws, in the units of its axes.
struct Figure {
  struct Axis {
    QString title;
    /// Ticks get an SI prefix if there is one.
    std::string unit;
    bool logarithmic = false;
    bool from_zero = false;
    /// If there are any, they are the ticks at 0, 1, 2…
    QStringList categories;
  };

  struct Mark {
    QPointF at;
    /// What picking it reports.
    int id = 0;
    /// Half the height of its error bar.
    double error = 0;
    Tone tone = Tone::muted;
    QString label;
    /// How far the bar reaches down, where that is not as far as up.
    std::optional<double> error_below;
    bool label_below = false;
  };

  struct Line {
    QPolygonF points;
    Tone tone = Tone::accent;
    /// Written at its last point.
    QString label;
  };

  /// A square of a heat map.
  struct Cell {
    QPoint at;
    int id = 0;
    /// From 0 for the best to 1 for the worst. Empty for a point that failed.
    std::optional<double> heat;
    QString text;
    bool is_best = false;
  };

  Axis x;
  Axis y;
  std::vector<Mark> marks;
  std::vector<Line> lines;
  /// Each is its middle and its height.
  QPolygonF bars;
  double bar_width = 0;
  std::vector<Cell> cells;
};

}  // namespace wattlab::ui
