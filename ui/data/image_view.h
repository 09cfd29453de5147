#pragma once

#include "ui/data/zoom_canvas.h"

namespace wattlab::ui {

/// One slice beside a colour bar, or three or four as red, green and blue.
class ImageView : public ZoomCanvas {
 public:
  ImageView();

  /// See colour_region. Takes effect with the next slices.
  void set_logarithmic(bool logarithmic) { logarithmic_ = logarithmic; }

 protected:
  QRect plot() const override;
  QSizeF fitted_scale() const override;
  double cells_per_pixel() const override;
  Renderer renderer() const override;
  void draw_frame(QPainter& painter) const override;
  QString describe(std::size_t position) const override;

 private:
  struct Swatch {
    QRgb colour;
    QString label;
  };

  bool is_rgb() const { return layers().size() > 1; }
  /// From the top of the bar down.
  QStringList bar_labels() const;
  std::vector<Swatch> swatches() const;
  void draw_picture(QPainter& painter, const RegionFrame& picture) const;
  void label_rows(QPainter& painter) const;
  void draw_key(QPainter& painter) const;

  bool logarithmic_ = false;
};

}  // namespace wattlab::ui
