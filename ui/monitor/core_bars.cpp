#include "ui/monitor/core_bars.h"

#include <QAccessible>
#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>
#include <algorithm>

#include "ui/common/theme.h"
#include "ui/monitor/symbols.h"

namespace wattlab::ui {
namespace {

constexpr int margin = 6;
constexpr int most_in_a_row = 64;

}  // namespace

CoreBars::CoreBars(QWidget* parent) : QWidget(parent) {
  setAttribute(Qt::WA_OpaquePaintEvent);
  setFont(unshaped(font()));
  setAccessibleName(tr("Load of each core"));
  // A maximum would become that of the splitters around it, and so of the charts.
  setMinimumHeight(4 * fontMetrics().height() + 2 * margin);
}

void CoreBars::show_device(const ShownDevice& device) {
  device_ = device.id();
  colour_ = device.colour;
  loads_ = device.report.sample.core_loads;
  if (QAccessible::isActive()) setAccessibleDescription(text());
  update();
}

QString CoreBars::load_text(int core) const {
  const std::optional<Percent>& load = loads_[core];
  return load ? QString::number(load->value, 'f', 0) + '%' : "–";
}

QString CoreBars::text() const {
  QStringList parts;
  for (int core = 0; core < std::ssize(loads_); ++core)
    parts << QString::number(core) + ": " + load_text(core);
  return parts.join(", ");
}

QRect CoreBars::bar_rect(int core) const {
  const auto count = static_cast<int>(loads_.size());
  const int rows = std::min((count + most_in_a_row - 1) / most_in_a_row, 8);
  const int columns = (count + rows - 1) / rows;
  const QRect room = rect().adjusted(margin, margin + fontMetrics().height() + 2, -margin, -margin);
  const auto x_of = [&](int column) { return room.left() + column * room.width() / columns; };
  const int pitch = room.height() / rows;
  const int column = core % columns;
  const int gap = columns > 16 ? 1 : 3;
  return {x_of(column), room.top() + core / columns * pitch,
          std::max(x_of(column + 1) - x_of(column) - gap, 1), pitch - 1};
}

bool CoreBars::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QWidget::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  for (int core = 0; core < std::ssize(loads_); ++core) {
    if (!bar_rect(core).contains(help->pos())) continue;
    QToolTip::showText(help->globalPos(), tr("Core %1: %2").arg(core).arg(load_text(core)), this,
                       bar_rect(core));
  }
  return true;
}

void CoreBars::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  const QColor base = palette().color(QPalette::Base);
  painter.fillRect(rect(), base);
  painter.setPen(palette().color(QPalette::Text));
  painter.drawText(margin, margin + fontMetrics().ascent(), tr("Cores of %1").arg(device_));
  const QColor track = blend(base, tone(Tone::grid), 0.6);
  const int label_width = fontMetrics().horizontalAdvance("100%");
  for (int core = 0; core < std::ssize(loads_); ++core) {
    const QRect whole = bar_rect(core);
    const bool is_labelled = whole.width() > label_width;
    QRect bar = whole;
    painter.fillRect(bar, track);
    const double percent = loads_[core].value_or(Percent()).value;
    bar.setTop(bar.bottom() + 1 - qRound(percent / 100 * bar.height()));
    painter.fillRect(bar, is_labelled ? blend(base, colour_, 0.45) : colour_);
    if (is_labelled) painter.drawText(whole, Qt::AlignCenter, load_text(core));
  }
}

}  // namespace wattlab::ui
