#include <QApplication>
#include <QKeyEvent>
#include <QMouseEvent>
#include <QToolTip>
#include <QWheelEvent>
#include <algorithm>
#include <cmath>

#include "ui/common/widgets.h"
#include "ui/monitor/chart.h"

namespace wattlab::ui {
namespace {

/// For one notch of the wheel.
constexpr double zoom_step = 1.3;

}  // namespace

telemetry::Timestamp Chart::time_at(int x) const {
  const double place = std::clamp(1.0 * (x - plot_left()) / plot_width(), 0.0, 1.0);
  return viewport_.range().begin + viewport_.span() * place;
}

void Chart::show_tooltip() {
  if (QApplication::activePopupWidget() != nullptr) return QToolTip::hideText();
  std::vector<telemetry::Metric> plotted;
  plotted.reserve(plots_.size());
  for (const Plot& plot : plots_) plotted.push_back(plot.metric);
  QString text = moment_tooltip(*history_, devices_, plotted, time_at(pointer_->x()));
  if (const telemetry::Band* band = bands_.band_at(pointer_->x())) {
    const QString outcome = band->end ? to_qt(to_string(*band->end - band->begin)) : tr("running");
    text += plain_tooltip(to_qt(band->label) + (band->end == band->begin ? "" : ": " + outcome) +
                          (band->succeeded ? "" : tr(", failed")));
  }
  QToolTip::showText(mapToGlobal(*pointer_), text, this);
}

void Chart::wheelEvent(QWheelEvent* event) {
  const QPoint turn = event->angleDelta();
  if (std::abs(turn.x()) > std::abs(turn.y())) {
    viewport_.pan(viewport_.span() * (-turn.x() / 1200.0));
  } else {
    const double place = (event->position().x() - plot_left()) / plot_width();
    viewport_.zoom(std::pow(zoom_step, -turn.y() / 120.0), std::clamp(place, 0.0, 1.0));
  }
  refresh();
}

void Chart::mousePressEvent(QMouseEvent* event) {
  if (event->button() == Qt::RightButton) return leaveEvent(event);
  const bool other = event->button() != Qt::LeftButton || (event->modifiers() & Qt::ShiftModifier);
  const int x = event->pos().x();
  gesture_ = {(drag_ == Drag::selects) != other ? Drag::selects : Drag::pans, x, time_at(x)};
}

void Chart::mouseMoveEvent(QMouseEvent* event) {
  const int x = event->pos().x();
  if (!gesture_) {
    if (plots_.empty() || x < plot_left() || x >= plot_left() + plot_width())
      return leaveEvent(event);
    pointer_ = event->pos();
    show_tooltip();
    return update();
  }
  if (!gesture_->moved && std::abs(x - gesture_->start_x) < QApplication::startDragDistance() / 2)
    return;
  gesture_->moved = true;
  leaveEvent(event);
  if (gesture_->kind == Drag::pans) {
    viewport_.pan(viewport_.span() *
                  (1.0 * (std::exchange(gesture_->start_x, x) - x) / plot_width()));
  } else {
    const telemetry::Timestamp time = time_at(x);
    selection_ = {std::min(time, gesture_->start_time), std::max(time, gesture_->start_time)};
  }
  refresh();
}

void Chart::mouseReleaseEvent(QMouseEvent* event) {
  const std::optional<Gesture> gesture = std::exchange(gesture_, std::nullopt);
  if (!gesture) return;
  if (gesture->moved) return refresh();
  const telemetry::Band* band = bands_.band_at(event->pos().x());
  if (band == nullptr || !band->end || band->end == band->begin) return select(std::nullopt);
  select(telemetry::TimeRange{band->begin, *band->end});
}

void Chart::mouseDoubleClickEvent(QMouseEvent* /*event*/) { set_live(true); }

void Chart::leaveEvent(QEvent* /*event*/) {
  if (!std::exchange(pointer_, std::nullopt)) return;
  QToolTip::hideText();
  update();
}

void Chart::keyPressEvent(QKeyEvent* event) {
  switch (event->key()) {
    case Qt::Key_Space:
      return set_live(!viewport_.is_live());
    case Qt::Key_Escape:
      return select(std::nullopt);
    case Qt::Key_Return:
    case Qt::Key_Enter:
      return select(viewport_.range());
    case Qt::Key_Left:
    case Qt::Key_Right:
      viewport_.pan(viewport_.span() * (event->key() == Qt::Key_Left ? -0.1 : 0.1));
      return refresh();
    case Qt::Key_Plus:
    case Qt::Key_Equal:
    case Qt::Key_Minus:
      viewport_.zoom(event->key() == Qt::Key_Minus ? zoom_step : 1 / zoom_step, 0.5);
      return refresh();
    default:
      QWidget::keyPressEvent(event);
  }
}

}  // namespace wattlab::ui
