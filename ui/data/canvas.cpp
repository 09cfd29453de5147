#include "ui/data/canvas.h"

#include <QBoxLayout>
#include <QKeyEvent>
#include <QPainter>

#include "ui/common/theme.h"
#include "ui/report/picture/picture_menu.h"

namespace wattlab::ui {
namespace {

constexpr int margin = 6;

}  // namespace

Canvas::Canvas(const QString& title, QString hint)
    : work_(new SlowWork([this] {
        set_message("Cancelled. Click here or press Enter to start again.");
        cancelled_ = true;
      })),
      hint_(std::move(hint)) {
  setAccessibleName(title);
  setMouseTracking(true);
  offer_picture(this);
  work_->setAutoFillBackground(true);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(1, 1, 1, 1);
  column->addStretch();
  column->addWidget(work_);
}

QSize Canvas::minimumSizeHint() const { return {160, 5 * fontMetrics().height()}; }

void Canvas::set_message(const QString& text) {
  message_ = text;
  cancelled_ = false;
  setAccessibleDescription(text);
  update();
}

void Canvas::set_readout(const QString& text) {
  readout_ = text;
  setAccessibleDescription(text);
  update();
}

QRect Canvas::free_area() const {
  const int line = fontMetrics().height();
  const QRect area = rect().adjusted(margin, line + margin, -margin, -line - margin);
  return {area.topLeft(), area.size().expandedTo({1, 1})};
}

void Canvas::label_below(QPainter& painter, const QRect& plot, double x,
                         const QString& text) const {
  const int length = fontMetrics().horizontalAdvance(text);
  const double top = plot.bottom() + 1;
  painter.setPen(tone(Tone::muted));
  painter.drawLine(QPointF(x, top), QPointF(x, top + 3));
  const double left = std::max(2.0, std::min(x - length / 2.0, width() - length - 2.0));
  painter.drawText(QPointF(left, top + 3 + fontMetrics().ascent()), text);
}

void Canvas::rule(QPainter& painter, const QRect& plot, double y) const {
  painter.fillRect(QRect(plot.left(), qRound(y), plot.width(), 1), tone(Tone::grid));
}

void Canvas::label_within(QPainter& painter, const QRect& plot, double y,
                          const QString& text) const {
  const int line = fontMetrics().height();
  const QRect box(plot.left(), std::max(qRound(y) - line, plot.top()),
                  fontMetrics().horizontalAdvance(text) + 4, line);
  QColor paper = palette().color(QPalette::Base);
  paper.setAlphaF(0.75F);
  painter.fillRect(box, paper);
  painter.setPen(palette().color(QPalette::Text));
  painter.drawText(box, Qt::AlignCenter, text);
}

bool Canvas::event(QEvent* event) {
  const int key = event->type() == QEvent::KeyPress ? static_cast<QKeyEvent*>(event)->key() : 0;
  const bool asked =
      event->type() == QEvent::MouseButtonRelease || key == Qt::Key_Return || key == Qt::Key_Enter;
  if (!cancelled_ || !asked) return QWidget::event(event);
  set_message({});
  compute();
  return true;
}

void Canvas::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), palette().base());
  painter.setPen(tone(Tone::muted));
  if (!message_.isEmpty()) {
    painter.drawText(free_area(), Qt::AlignCenter | Qt::TextWordWrap, message_);
  } else {
    const QRect line(margin, 2, width() - 2 * margin, fontMetrics().height());
    if (!readout_.isEmpty()) painter.setPen(palette().color(QPalette::Text));
    const QString text = readout_.isEmpty() && (underMouse() || hasFocus()) ? hint_ : readout_;
    painter.drawText(line, fontMetrics().elidedText(text, Qt::ElideRight, line.width()));
    painter.save();
    draw(painter);
    painter.restore();
  }
  painter.setPen(tone(hasFocus() ? Tone::accent : Tone::grid));
  painter.drawRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5));
}

}  // namespace wattlab::ui
