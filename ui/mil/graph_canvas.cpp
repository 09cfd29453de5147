#include "ui/mil/graph_canvas.h"

#include <QApplication>
#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>
#include <cmath>

#include "ui/common/widgets.h"
#include "ui/mil/graph_painter.h"
#include "ui/report/picture/picture_menu.h"

namespace wattlab::ui {
namespace {

constexpr double least_zoom = 0.02;
constexpr double greatest_zoom = 3;
constexpr double readable_zoom = 0.8;
constexpr double zoom_step = 1.25;
constexpr double margin = 24;

}  // namespace

GraphCanvas::GraphCanvas() {
  setObjectName("graph");
  setAccessibleName("Model graph");
  setFrameShape(QFrame::NoFrame);
  offer_picture(this, [this] { return drawing(); });
  for (QScrollBar* bar : {horizontalScrollBar(), verticalScrollBar()}) {
    bar->setSingleStep(24);
    connect(bar, &QScrollBar::actionTriggered, this, [this] { untouched_ = false; });
  }
}

TextSize GraphCanvas::text_size() const {
  const QFontMetricsF metrics(font());
  return {metrics.horizontalAdvance('0'), metrics.height()};
}

void GraphCanvas::show_document(DocumentPointer document, bool keep_view) {
  document_ = std::move(document);
  selected_.reset();
  matches_.clear();
  untouched_ = untouched_ || !keep_view;
  untouched_ ? show_start() : set_ranges();
  viewport()->update();
}

QRectF GraphCanvas::content() const {
  if (!document_) return {0, 0, 1, 1};
  return document_->layout.bounds.adjusted(-margin, -margin / 2, margin, margin / 2);
}

QTransform GraphCanvas::to_pixels() const {
  const QRectF all = content();
  const QSizeF spare = (QSizeF(viewport()->size()) - all.size() * zoom_).expandedTo({0, 0}) / 2;
  return QTransform::fromTranslate(spare.width() - horizontalScrollBar()->value(),
                                   spare.height() - verticalScrollBar()->value())
      .scale(zoom_, zoom_)
      .translate(-all.left(), -all.top());
}

QRect GraphCanvas::rect_of(mil::NodeId node) const {
  return to_pixels().mapRect(document_->layout.boxes.at(node)).toRect();
}

void GraphCanvas::set_ranges() {
  const QSize room = viewport()->size();
  const QSizeF needed = content().size() * zoom_;
  horizontalScrollBar()->setRange(0, std::max(0, qFloor(needed.width()) - room.width()));
  verticalScrollBar()->setRange(0, std::max(0, qFloor(needed.height()) - room.height()));
  horizontalScrollBar()->setPageStep(room.width());
  verticalScrollBar()->setPageStep(room.height());
}

double GraphCanvas::fitting_zoom() const {
  const QSize room = maximumViewportSize();
  return std::min({room.width() / content().width(), room.height() / content().height(), 1.15});
}

void GraphCanvas::show_start() {
  zoom_ = std::max(fitting_zoom(), readable_zoom);
  set_ranges();
  verticalScrollBar()->setValue(0);
  if (!document_ || document_->faces.empty()) return;
  const auto& boxes = document_->layout.boxes;
  const QRectF first = *std::ranges::min_element(boxes, {}, &QRectF::top);
  scroll_by({to_pixels().map(first.center()).x() - viewport()->width() / 2.0, 0});
}

void GraphCanvas::scroll_by(QPointF pixels) {
  horizontalScrollBar()->setValue(horizontalScrollBar()->value() + qRound(pixels.x()));
  verticalScrollBar()->setValue(verticalScrollBar()->value() + qRound(pixels.y()));
}

void GraphCanvas::zoom_about(double zoom, QPointF anchor) {
  const QPointF fixed = to_pixels().inverted().map(anchor);
  untouched_ = false;
  zoom_ = std::clamp(zoom, least_zoom, greatest_zoom);
  set_ranges();
  scroll_by(to_pixels().map(fixed) - anchor);
  viewport()->update();
}

void GraphCanvas::fit() { zoom_by(fitting_zoom() / zoom_); }

void GraphCanvas::select(std::optional<mil::NodeId> node) {
  selected_ = node;
  setAccessibleDescription(node ? document_->faces[*node].title + " " +
                                      to_qt(document_->graph.nodes[*node].name())
                                : QString());
  viewport()->update();
  if (!node || viewport()->rect().contains(rect_of(*node))) return;
  untouched_ = false;
  scroll_by(rect_of(*node).center() - viewport()->rect().center());
}

void GraphCanvas::tint(std::vector<Tint> tints) {
  tints_ = std::move(tints);
  viewport()->update();
}

void GraphCanvas::mark(std::vector<mil::NodeId> matches) {
  matches_ = std::move(matches);
  viewport()->update();
}

void GraphCanvas::paintEvent(QPaintEvent* event) {
  QPainter painter(viewport());
  painter.fillRect(event->rect(), palette().base());
  if (!document_) return;
  painter.setTransform(to_pixels());
  const QRectF visible =
      to_pixels().inverted().mapRect(QRectF(event->rect()).adjusted(-16, -16, 16, 16));
  paint_graph(painter,
              {*document_, visible, zoom_, selected_, matches_, palette(), font(), tints_});
  if (!hasFocus()) return;
  painter.resetTransform();
  painter.setPen(tone(Tone::accent));
  painter.setBrush(Qt::NoBrush);
  painter.drawRect(QRectF(viewport()->rect()).adjusted(0.5, 0.5, -0.5, -0.5));
}

Drawing GraphCanvas::drawing() const {
  if (!document_) return {};
  return {accessibleName(), content().size().toSize(),
          [document = document_, all = content(), colours = palette(), letters = font(),
           tints = tints_](QPainter& painter) {
            painter.translate(-all.topLeft());
            painter.fillRect(all, colours.base());
            paint_graph(painter, {*document, all, 1, {}, {}, colours, letters, tints});
          }};
}

void GraphCanvas::focusInEvent(QFocusEvent* /*event*/) { viewport()->update(); }
void GraphCanvas::focusOutEvent(QFocusEvent* /*event*/) { viewport()->update(); }

void GraphCanvas::resizeEvent(QResizeEvent* /*event*/) { untouched_ ? show_start() : set_ranges(); }

std::optional<mil::NodeId> GraphCanvas::node_at(QPointF pixel) const {
  if (!document_) return std::nullopt;
  const QPointF point = to_pixels().inverted().map(pixel);
  const GraphLayout& layout = document_->layout;
  for (mil::NodeId id = 0; id < layout.boxes.size(); ++id) {
    if (layout.boxes[id].contains(point)) return id;
  }
  for (const ValueTag& tag : layout.tags) {
    if (tag.box.contains(point)) return tag.source;
  }
  return std::nullopt;
}

QString GraphCanvas::tip_at(QPointF pixel) const {
  const auto node = node_at(pixel);
  if (!node) return {};
  QStringList lines;
  const auto values = document_->graph.nodes[*node].values();
  for (const mil::Variable& value : values.first(std::min<std::size_t>(values.size(), 8))) {
    lines << to_qt(value.name) + ": " + type_text(value.type);
  }
  for (const NodeNote& note : document_->faces[*node].notes) lines << note.text;
  return plain_tooltip(lines.join('\n'));
}

void GraphCanvas::mousePressEvent(QMouseEvent* event) {
  grabbed_ = event->position();
  dragging_ = false;
}

void GraphCanvas::mouseMoveEvent(QMouseEvent* event) {
  const QPointF moved = event->position() - grabbed_;
  if (!dragging_ && moved.manhattanLength() < QApplication::startDragDistance()) return;
  dragging_ = true;
  untouched_ = false;
  viewport()->setCursor(Qt::ClosedHandCursor);
  scroll_by(-moved);
  grabbed_ = event->position();
}

void GraphCanvas::mouseReleaseEvent(QMouseEvent* event) {
  viewport()->unsetCursor();
  if (dragging_ || event->button() != Qt::LeftButton) return;
  if (const auto node = node_at(event->position())) emit chosen(*node);
}

void GraphCanvas::mouseDoubleClickEvent(QMouseEvent* event) {
  if (node_at(event->position())) emit activated();
}

void GraphCanvas::wheelEvent(QWheelEvent* event) {
  if (!event->modifiers().testFlag(Qt::ControlModifier)) {
    return QAbstractScrollArea::wheelEvent(event);
  }
  zoom_about(zoom_ * std::pow(zoom_step, event->angleDelta().y() / 120.0), event->position());
}

void GraphCanvas::step(bool down) {
  if (!document_ || document_->faces.empty()) return;
  const mil::NodeId last = document_->faces.size() - 1;
  const mil::NodeId now = selected_.value_or(0);
  emit chosen(!selected_ ? 0 : down ? std::min(now + 1, last) : now - (now > 0 ? 1 : 0));
}

void GraphCanvas::keyPressEvent(QKeyEvent* event) {
  switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal:
      return zoom_by(zoom_step);
    case Qt::Key_Minus:
      return zoom_by(1 / zoom_step);
    case Qt::Key_0:
      return fit();
    case Qt::Key_1:
      return zoom_by(1 / zoom_);
    case Qt::Key_Down:
    case Qt::Key_Up:
      return step(event->key() == Qt::Key_Down);
    case Qt::Key_Home:
    case Qt::Key_End:
      if (!document_ || document_->faces.empty()) return;
      return emit chosen(event->key() == Qt::Key_Home ? 0 : document_->faces.size() - 1);
    case Qt::Key_Return:
    case Qt::Key_Enter:
      return emit activated();
    default:
      QAbstractScrollArea::keyPressEvent(event);
  }
}

bool GraphCanvas::viewportEvent(QEvent* event) {
  if (event->type() == QEvent::ToolTip) {
    const auto* help = static_cast<QHelpEvent*>(event);
    QToolTip::showText(help->globalPos(), tip_at(help->pos()), viewport());
    return true;
  }
  if (event->type() == QEvent::NativeGesture) {
    const auto* gesture = static_cast<QNativeGestureEvent*>(event);
    if (gesture->gestureType() == Qt::ZoomNativeGesture) {
      zoom_about(zoom_ * (1 + gesture->value()), gesture->position());
      return true;
    }
  }
  return QAbstractScrollArea::viewportEvent(event);
}

}  // namespace wattlab::ui
