#pragma once

#include <QImage>
#include <QWidget>

#include "core/lab/experiment/experiment.h"

namespace wattlab::ui {

/// Whether the shape is [h, w], [h, w, 3] or [h, w, 4], and small enough to draw.
bool can_draw(const Shape& shape);
/// Slow for large tensors: keep it off the UI thread.
QImage draw_tensor(const Tensor& tensor, lab::View view);

/// An image as large as fits, in its own proportions.
class PictureView : public QWidget {
 public:
  void set_image(QImage image);
  const QImage& image() const { return image_; }

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  QImage image_;
};

}  // namespace wattlab::ui
