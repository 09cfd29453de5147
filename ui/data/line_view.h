#pragma once

#include "ui/data/zoom_canvas.h"

namespace wattlab::ui {

/// A slice of one row as a line. From afar, each pixel spans the extremes of its elements.
class LineView : public ZoomCanvas {
 public:
  LineView();

 protected:
  void draw_frame(QPainter& painter) const override;

 private:
  double y_of(double value, const Extent& range) const;
  void draw_points(QPainter& painter, const Extent& range) const;
  void draw_bars(QPainter& painter, const Extent& range) const;
  void draw_specials(QPainter& painter) const;
};

}  // namespace wattlab::ui
