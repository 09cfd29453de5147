#pragma once

#include <QAbstractScrollArea>

#include "ui/mil/tints.h"

namespace wattlab::ui {

struct Drawing;

/// A model's graph, to pan, zoom and click. It draws straight from the document, so that showing a
/// large one makes no item for each node.
class GraphCanvas : public QAbstractScrollArea {
  Q_OBJECT

 public:
  GraphCanvas();

  /// With `keep_view`, the zoom and the place stay as they are.
  void show_document(DocumentPointer document, bool keep_view);
  const DocumentPointer& document() const { return document_; }
  TextSize text_size() const;

  /// Scrolls to the node unless it is in view.
  void select(std::optional<mil::NodeId> node);
  void mark(std::vector<mil::NodeId> matches);
  void tint(std::vector<Tint> tints);
  const std::vector<Tint>& tints() const { return tints_; }

  double zoom() const { return zoom_; }
  void zoom_by(double factor) { zoom_about(zoom_ * factor, viewport()->rect().center()); }
  /// As much of the graph as can still be made out.
  void fit();
  /// In the viewport's pixels.
  QRect rect_of(mil::NodeId node) const;
  /// The whole graph at its actual size.
  Drawing drawing() const;

 signals:
  void chosen(wattlab::mil::NodeId node);
  /// A double click, or Enter.
  void activated();

 protected:
  void paintEvent(QPaintEvent* event) override;
  void focusInEvent(QFocusEvent* event) override;
  void focusOutEvent(QFocusEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  bool viewportEvent(QEvent* event) override;

 private:
  QRectF content() const;
  QTransform to_pixels() const;
  double fitting_zoom() const;
  void show_start();
  void set_ranges();
  void scroll_by(QPointF pixels);
  void zoom_about(double zoom, QPointF anchor);
  std::optional<mil::NodeId> node_at(QPointF pixel) const;
  QString tip_at(QPointF pixel) const;
  void step(bool down);

  DocumentPointer document_;
  std::optional<mil::NodeId> selected_;
  std::vector<mil::NodeId> matches_;
  std::vector<Tint> tints_;
  double zoom_ = 1;
  /// Until the user moves the view, it follows the widget's size.
  bool untouched_ = true;
  QPointF grabbed_;
  bool dragging_ = false;
};

}  // namespace wattlab::ui
