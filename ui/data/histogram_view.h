#pragma once

#include "core/tensor/summary.h"
#include "ui/data/canvas.h"

namespace wattlab::ui {

/// How a slice's finite values are spread. A bin with a single value is still seen.
class HistogramView : public Canvas {
 public:
  HistogramView();

  /// An empty slice makes it let go of its data.
  void show_slice(Slice slice, bool logarithmic);
  const Distribution& distribution() const { return distribution_; }

 protected:
  void compute() override;
  void draw(QPainter& painter) const override;
  void leaveEvent(QEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  int bin_count() const { return static_cast<int>(distribution_.bins.size()); }
  void point_at(std::optional<int> bin);

  Slice slice_;
  bool logarithmic_ = false;
  Distribution distribution_;
  std::optional<int> pointed_;
};

}  // namespace wattlab::ui
