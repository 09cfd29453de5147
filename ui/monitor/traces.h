#pragma once

#include <QColor>
#include <QRect>
#include <QString>
#include <span>
#include <vector>

#include "core/telemetry/history/series.h"

class QPainter;

namespace wattlab::ui {

struct Trace {
  /// With a column for each pixel of the area's width.
  std::vector<telemetry::TracePoint> points;
  QColor colour;
  bool dashed = false;
  /// Drawn on the line here and there, if there is one.
  QString symbol;
};

/// A translucent colour behind the lines, between two of the painter's x coordinates.
struct Shade {
  int left;
  int right;
  QColor colour;
};

/// Where samples are denser than pixels, joins peaks that are only a few pixels apart, and troughs
/// likewise. Otherwise a reading that swings about as fast as the pixels would be a solid block.
std::vector<telemetry::TracePoint> envelope_of(std::vector<telemetry::TracePoint> points);

/// Draws lines in `area`, which spans the values from 0 to `top`. Where a column holds several
/// samples, a line becomes a translucent ribbon from the least to the greatest. It is all drawn as
/// runs of pixels in each column, so noise costs little; QPainter takes 40 times as long once a pen
/// is wider than a device pixel, and is slow at thin translucent rectangles too.
void draw_traces(QPainter& painter, const QRect& area, double top, std::span<const Trace> traces,
                 std::span<const Shade> shades = {});
void draw_symbols(QPainter& painter, const QRect& area, double top, std::span<const Trace> traces);

/// Where `value` is drawn, `x` columns into `area`.
QPointF place_in(const QRect& area, double top, float x, float value);

}  // namespace wattlab::ui
