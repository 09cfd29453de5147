#include "ui/data/zoom_canvas.h"

#include <QApplication>
#include <QMouseEvent>
#include <QPainter>
#include <cmath>

#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

constexpr double most_pixels_each = 80;
constexpr double zoom_step = 1.5;

/// The elements, of `size`, that reach into the span between two places.
Stretch covering(double from, double to, std::size_t size) {
  const auto last = static_cast<double>(size - 1);
  const auto first = static_cast<std::size_t>(std::clamp(std::floor(from), 0.0, last));
  const auto end = static_cast<std::size_t>(std::clamp(std::ceil(to), 1.0, last + 1));
  return {first, std::max(end, first + 1) - first};
}

std::optional<Layers> build_layers(const std::vector<Slice>& slices, const Watch& watch) {
  Layers layers;
  const Watch each{watch.stop, [&](double fraction) {
                     watch.progress((static_cast<double>(layers.size()) + fraction) /
                                    static_cast<double>(slices.size()));
                   }};
  for (const Slice& slice : slices) {
    std::optional<Pyramid> pyramid = Pyramid::build(slice, each);
    if (!pyramid) return std::nullopt;
    layers.push_back(std::move(*pyramid));
  }
  return layers;
}

}  // namespace

void ZoomCanvas::show_slices(std::vector<Slice> slices) {
  slices_ = std::move(slices);
  marked_index_.reset();
  searches_.cancel();
  set_message({});
  if (!slices_.empty()) return compute();
  work().stop();
  renders_.cancel();
  rendering_ = false;
  layers_.reset();
  frame_ = overview_ = {};
}

void ZoomCanvas::compute() {
  work().start(
      "Drawing…", [slices = slices_](const Watch& watch) { return build_layers(slices, watch); },
      [this](std::optional<Layers> built) { adopt(std::move(*built)); });
}

void ZoomCanvas::adopt(Layers built) {
  const Slice& next = built.front().slice();
  if (!layers_ || slice().width() != next.width() || slice().size() != next.size()) {
    magnification_ = 1;
    frame_ = {};
    marked_.reset();
  }
  layers_ = std::make_shared<const Layers>(std::move(built));
  overview_ = {};
  renders_.cancel();
  rendering_ = false;
  set_readout(marked_ ? describe(*marked_) : QString());
  move_view(origin_);
  if (!rendering_) render_view();
  if (marked_index_) mark(*marked_index_);
}

QSizeF ZoomCanvas::fitted_scale() const {
  return {plot().width() / static_cast<double>(slice().width()),
          plot().height() / static_cast<double>(slice().height())};
}

QSizeF ZoomCanvas::scale() const {
  const QSizeF fitted = fitted_scale();
  return (fitted * magnification_)
      .boundedTo(fitted.expandedTo({most_pixels_each, most_pixels_each}));
}

QPointF ZoomCanvas::to_pixels(QPointF element) const {
  const QSizeF each = scale();
  const QPointF within = element - origin_;
  return plot().topLeft() + QPointF(within.x() * each.width(), within.y() * each.height());
}

QPointF ZoomCanvas::to_elements(QPointF pixel) const {
  const QSizeF each = scale();
  const QPointF within = pixel - plot().topLeft();
  return origin_ + QPointF(within.x() / each.width(), within.y() / each.height());
}

QRectF ZoomCanvas::area_of(const Region& region) const {
  return {to_pixels(QPointF(region.columns.first, region.rows.first)),
          to_pixels(QPointF(region.columns.end(), region.rows.end()))};
}

QRectF ZoomCanvas::box_of(std::size_t position) const {
  return area_of({{position / slice().width(), 1}, {position % slice().width(), 1}});
}

QRectF ZoomCanvas::filled_area() const {
  return area_of({{0, slice().height()}, {0, slice().width()}}).intersected(plot());
}

Region ZoomCanvas::region_in_view() const {
  const QPointF end = to_elements(QRectF(plot()).bottomRight());
  Region region{covering(origin_.y(), end.y(), slice().height()),
                covering(origin_.x(), end.x(), slice().width())};
  const QSizeF pixels = area_of(region).size() * cells_per_pixel();
  // Rounded down, since a cell narrower than a pixel might not be drawn at all.
  const auto cells = [](double room, const Stretch& elements) {
    return static_cast<int>(std::clamp(room, 1.0, static_cast<double>(elements.count)));
  };
  region.cells = {cells(pixels.width(), region.columns), cells(pixels.height(), region.rows)};
  return region;
}

void ZoomCanvas::move_view(QPointF origin) {
  const auto confine = [](double start, double in_view, std::size_t size) {
    const double spare = static_cast<double>(size) - in_view;
    return spare < 0 ? spare / 2 : std::clamp(start, 0.0, spare);
  };
  const QSizeF each = scale();
  origin_ = {confine(origin.x(), plot().width() / each.width(), slice().width()),
             confine(origin.y(), plot().height() / each.height(), slice().height())};
  if (!rendering_ && frame_.region != region_in_view()) render_view();
  update();
}

ZoomCanvas::Renderer ZoomCanvas::renderer() const {
  return [](const Layers& all, const Region& region, const std::stop_token&) {
    const auto width = static_cast<std::size_t>(region.cells.width());
    const auto height = static_cast<std::size_t>(region.cells.height());
    RegionFrame frame{region, {}, std::vector<Extent>(width * height)};
    for (std::size_t row = 0; row < height; ++row) {
      all.front().reduce(region.rows.part(row, height), region.columns,
                         std::span(frame.extents).subspan(row * width, width));
    }
    return frame;
  };
}

// A frame under way is left to finish, or none would arrive during a long drag.
void ZoomCanvas::render_view() {
  rendering_ = true;
  renders_.start([make = renderer(), all = layers_, region = region_in_view()](
                     const std::stop_token& stop) { return make(*all, region, stop); },
                 [this, whole = magnification_ == 1](RegionFrame made) {
                   rendering_ = false;
                   frame_ = std::move(made);
                   if (whole) overview_ = {frame_.region, frame_.image};
                   if (frame_.region != region_in_view()) render_view();
                   update();
                 });
}

void ZoomCanvas::zoom_by(double factor, QPointF anchor) {
  if (!layers_) return;
  const QPointF fixed = to_elements(anchor);
  const QSizeF fitted = fitted_scale();
  const double most = std::max(1.0, most_pixels_each / std::min(fitted.width(), fitted.height()));
  magnification_ = std::clamp(magnification_ * factor, 1.0, most);
  move_view(origin_ + fixed - to_elements(anchor));
}

void ZoomCanvas::pan_by(QPointF pixels) {
  if (layers_) move_view(to_elements(plot().topLeft() - pixels));
}

void ZoomCanvas::mark(std::size_t index) {
  marked_index_ = index;
  if (!layers_) return;
  marked_.reset();
  for (const Pyramid& layer : layers()) {
    if (!marked_) marked_ = layer.slice().position_of(index);
  }
  set_readout(marked_ ? describe(*marked_) : QString());
  if (!marked_) return;
  const QPointF middle = box_of(*marked_).center();
  if (!QRectF(plot()).contains(middle)) pan_by(QRectF(plot()).center() - middle);
}

QString ZoomCanvas::describe(std::size_t position) const {
  return element_text(slice().values(), slice().index_at(position));
}

void ZoomCanvas::draw(QPainter& painter) const {
  if (layers_ && !frame_.region.cells.isEmpty()) draw_frame(painter);
}

void ZoomCanvas::label_columns(QPainter& painter) const {
  const QRectF area = filled_area();
  const Extent range{to_elements(area.topLeft()).x() - 0.51,
                     to_elements(area.topRight()).x() - 0.5};
  const int room = fontMetrics().horizontalAdvance(QString::number(slice().width()) + "0000");
  for (const Tick& tick : ticks_within(range, qRound(area.width()) / room, 1)) {
    label_below(painter, area.toRect(), to_pixels({tick.value + 0.5, 0}).x(), tick.label);
  }
}

void ZoomCanvas::ring_marked(QPainter& painter) const {
  constexpr double least_side = 11;
  if (!marked_ || !QRectF(plot()).contains(box_of(*marked_).center())) return;
  const QRectF box = box_of(*marked_);
  QRectF ring({}, box.size().expandedTo({least_side, least_side}));
  ring.moveCenter(box.center());
  painter.setBrush(Qt::NoBrush);
  for (const QPen& pen : {QPen(Qt::black, 3), QPen(Qt::white, 1)}) {
    painter.setPen(pen);
    painter.drawRect(ring);
  }
}

std::optional<std::size_t> ZoomCanvas::position_at(QPointF pixel) const {
  if (!layers_ || !filled_area().contains(pixel)) return std::nullopt;
  const QPointF element = to_elements(pixel);
  const std::size_t position =
      covering(element.y(), element.y(), slice().height()).first * slice().width() +
      covering(element.x(), element.x(), slice().width()).first;
  return position < slice().size() ? std::optional(position) : std::nullopt;
}

void ZoomCanvas::choose(std::size_t position) {
  const std::size_t index = slice().index_at(position);
  mark(index);
  emit chosen(index);
}

void ZoomCanvas::choose_near(QPointF pixel) {
  constexpr double reach = 4;
  if (!layers_ || !filled_area().contains(pixel)) return;
  const QSizeF each = scale();
  const QPointF around(each.width() < reach ? reach : 0, each.height() < reach ? reach : 0);
  const QPointF from = to_elements(pixel - around);
  const QPointF to = to_elements(pixel + around);
  searches_.start([within = slice(), rows = covering(from.y(), to.y(), slice().height()),
                   columns = covering(from.x(), to.x(), slice().width()), usual = usual_value()](
                      const std::stop_token&) { return find_peak(within, rows, columns, usual); },
                  [this](std::optional<std::size_t> peak) {
                    if (peak && *peak < slice().size()) choose(*peak);
                  });
}

void ZoomCanvas::step(int across, int down) {
  if (!marked_) return choose(position_at(QRectF(plot()).center()).value_or(0));
  // From afar, a step of one element would not show.
  const auto moved = [](std::size_t from, int steps, double pixels_each, std::size_t size) {
    const double to = static_cast<double>(from) + steps * std::ceil(2 / pixels_each);
    return covering(to, to, size).first;
  };
  const std::size_t width = slice().width();
  const std::size_t row = moved(*marked_ / width, down, scale().height(), slice().height());
  const std::size_t column = moved(*marked_ % width, across, scale().width(), width);
  choose(std::min(row * width + column, slice().size() - 1));
}

void ZoomCanvas::resizeEvent(QResizeEvent* /*event*/) { pan_by({}); }

void ZoomCanvas::leaveEvent(QEvent* /*event*/) {
  set_readout(layers_ && marked_ ? describe(*marked_) : QString());
}

void ZoomCanvas::mousePressEvent(QMouseEvent* event) {
  grabbed_ = event->position();
  dragging_ = false;
}

void ZoomCanvas::mouseMoveEvent(QMouseEvent* event) {
  if (!event->buttons().testFlag(Qt::LeftButton)) {
    const auto position = position_at(event->position());
    return position ? set_readout(describe(*position)) : leaveEvent(event);
  }
  const QPointF moved = event->position() - grabbed_;
  if (!dragging_ && moved.manhattanLength() < QApplication::startDragDistance()) return;
  dragging_ = true;
  setCursor(Qt::ClosedHandCursor);
  pan_by(moved);
  grabbed_ = event->position();
}

void ZoomCanvas::mouseReleaseEvent(QMouseEvent* event) {
  unsetCursor();
  if (!dragging_ && event->button() == Qt::LeftButton) choose_near(event->position());
}

void ZoomCanvas::mouseDoubleClickEvent(QMouseEvent* event) {
  dragging_ = true;
  zoom_by(0, event->position());
}

void ZoomCanvas::wheelEvent(QWheelEvent* event) {
  zoom_by(std::pow(zoom_step, event->angleDelta().y() / 120.0), event->position());
}

void ZoomCanvas::keyPressEvent(QKeyEvent* event) {
  if (!layers_) return Canvas::keyPressEvent(event);
  const int far = event->modifiers().testFlag(Qt::ShiftModifier) ? 10 : 1;
  const QPointF anchor = marked_ ? box_of(*marked_).center() : QRectF(plot()).center();
  switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal:
      return zoom_by(2, anchor);
    case Qt::Key_Minus:
      return zoom_by(0.5, anchor);
    case Qt::Key_0:
      return zoom_by(0, anchor);
    case Qt::Key_Left:
    case Qt::Key_Right:
      return step(event->key() == Qt::Key_Left ? -far : far, 0);
    case Qt::Key_Up:
    case Qt::Key_Down:
      return step(0, event->key() == Qt::Key_Up ? -far : far);
    case Qt::Key_Home:
    case Qt::Key_End:
      return choose(event->key() == Qt::Key_Home ? 0 : slice().size() - 1);
    default:
      Canvas::keyPressEvent(event);
  }
}

}  // namespace wattlab::ui
