#pragma once

#include <QImage>

#include "ui/data/canvas.h"

namespace wattlab::ui {

/// The part of a slice that is in view, cut into cells of a pixel or more.
struct Region {
  Stretch rows;
  Stretch columns;
  QSize cells;

  bool operator==(const Region&) const = default;
};

/// A region as it is drawn: either a picture, or the extent of each cell, row by row.
struct RegionFrame {
  Region region;
  QImage image;
  std::vector<Extent> extents;
};

/// One for each colour channel, and otherwise one. All have the same size.
using Layers = std::vector<Pyramid>;

/// A chart of a slice, to zoom, pan and point at. The last frame moves with the view at once, and a
/// sharp one follows from the background.
class ZoomCanvas : public Canvas {
  Q_OBJECT

 public:
  /// The view stays as it is if the size does. With no slices, it lets go of its data.
  void show_slices(std::vector<Slice> slices);
  /// Rings an element, and brings it into view.
  void mark(std::size_t index);
  void zoom_by(double factor, QPointF anchor);
  void pan_by(QPointF pixels);

  /// Whether the frame is that of the present view.
  bool is_sharp() const { return layers_ && !rendering_ && frame_.region == region_in_view(); }
  const RegionFrame& frame() const { return frame_; }
  /// Where an element of the slice is drawn.
  QRectF box_of(std::size_t position) const;

 signals:
  void chosen(std::size_t index);

 protected:
  using Canvas::Canvas;
  /// Runs on another thread.
  using Renderer = std::function<RegionFrame(const Layers&, const Region&, const std::stop_token&)>;

  virtual QRect plot() const { return free_area(); }
  /// Pixels for an element, when all are in view. By default they fill the plot.
  virtual QSizeF fitted_scale() const;
  virtual double cells_per_pixel() const { return devicePixelRatioF(); }
  /// By default, gives the extents of the first layer.
  virtual Renderer renderer() const;
  virtual void draw_frame(QPainter& painter) const = 0;
  virtual QString describe(std::size_t position) const;
  /// A click chooses the element near it that is furthest from this.
  virtual double usual_value() const { return layers().front().extent().at_share(0.5); }

  const Layers& layers() const { return *layers_; }
  const Slice& slice() const { return layers().front().slice(); }
  bool has_layers() const { return layers_ != nullptr; }
  /// The whole slice, as it was last seen. It fills what a moved frame leaves bare.
  const RegionFrame& overview() const { return overview_; }
  const std::optional<std::size_t>& marked() const { return marked_; }
  QPointF to_pixels(QPointF element) const;
  QPointF to_elements(QPointF pixel) const;
  QRectF area_of(const Region& region) const;
  /// The part of the plot that has elements.
  QRectF filled_area() const;
  /// Under the plot, counting columns.
  void label_columns(QPainter& painter) const;
  /// A box round the marked element, large enough to be seen.
  void ring_marked(QPainter& painter) const;

  void compute() override;
  void draw(QPainter& painter) const override;
  void resizeEvent(QResizeEvent* event) override;
  void leaveEvent(QEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  void adopt(Layers built);
  QSizeF scale() const;
  Region region_in_view() const;
  void move_view(QPointF origin);
  void render_view();
  std::optional<std::size_t> position_at(QPointF pixel) const;
  void choose(std::size_t position);
  void choose_near(QPointF pixel);
  void step(int across, int down);

  std::vector<Slice> slices_;
  std::shared_ptr<const Layers> layers_;
  RegionFrame frame_;
  RegionFrame overview_;
  /// The element at the plot's top left corner.
  QPointF origin_;
  double magnification_ = 1;
  std::optional<std::size_t> marked_;
  /// The index to mark once the layers are there.
  std::optional<std::size_t> marked_index_;
  QPointF grabbed_;
  bool dragging_ = false;
  bool rendering_ = false;
  Background renders_;
  Background searches_;
};

}  // namespace wattlab::ui
