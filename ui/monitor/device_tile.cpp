#include "ui/monitor/device_tile.h"

#include <QAccessible>
#include <QKeyEvent>
#include <QMouseEvent>
#include <QPainter>
#include <algorithm>

#include "ui/common/theme.h"
#include "ui/monitor/axes.h"
#include "ui/monitor/symbols.h"

namespace wattlab::ui {
namespace {

using telemetry::DeviceState;
using telemetry::Metric;

constexpr int text_left = 11;
constexpr int padding = 4;

}  // namespace

DeviceTile::DeviceTile(QWidget* parent) : QWidget(parent) {
  setAttribute(Qt::WA_OpaquePaintEvent);
  setFocusPolicy(Qt::TabFocus);
  setCursor(Qt::PointingHandCursor);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  set_wide(false);
}

void DeviceTile::show_device(ShownDevice device, const telemetry::History& history) {
  device_ = std::move(device);
  const Metric metric =
      history.has(device_.key(), Metric::power) ? Metric::power : Metric::utilization;
  const telemetry::TimeRange all = history.extent().value_or(telemetry::TimeRange());
  const Seconds span = std::clamp(all.length(), Seconds(5), Seconds(60));
  sparkline_ = {
      history.trace(device_.key(), metric, {all.end - span, all.end}, sparkline_rect().width()),
      device_.colour};
  float largest = 0;
  for (const telemetry::TracePoint& point : sparkline_.points)
    largest = std::max(largest, point.high);
  sparkline_top_ = axis_top(metric, largest);
  if (accessibleName() != device_.id()) setAccessibleName(device_.id());
  if (QAccessible::isActive()) setAccessibleDescription(text());
  update();
}

void DeviceTile::set_wide(bool wide) {
  wide_ = wide;
  setFixedHeight(fontMetrics().height() * (wide ? 3 : 2) + 2 * padding + (wide ? 4 : 1));
}

void DeviceTile::set_focused(bool focused) {
  focused_ = focused;
  update();
}

QString DeviceTile::text() const {
  if (device_.report.sample.state != DeviceState::active) return state_text();
  QStringList values;
  for (const Slot& slot : value_slots()) values << slot.value;
  return values.join("  ");
}

QString DeviceTile::state_text() const {
  switch (device_.report.sample.state) {
    case DeviceState::asleep:
      return tr("Asleep; reading would wake it");
    case DeviceState::gone:
      return tr("Gone");
    default:
      return tr("Not answering");
  }
}

std::vector<DeviceTile::Slot> DeviceTile::value_slots() const {
  const telemetry::Sample& sample = device_.report.sample;
  std::vector<Slot> all;
  // Each value has a place of a fixed width, so that digits do not move their neighbours.
  const auto add = [&](Metric metric, const char* widest) {
    const QString label = to_qt(describe(metric).label);
    int width = fontMetrics().horizontalAdvance(widest);
    if (wide_) width = std::max(width, fontMetrics().horizontalAdvance(label));
    all.push_back({label,
                   metric == Metric::memory_used ? memory_text(sample.reading)
                                                 : value_text(sample.reading, metric),
                   width + (wide_ ? 16 : 7)});
  };
  add(Metric::power, "000.0 W");
  for (const auto& [metric, widest] : {std::pair(Metric::utilization, "100%"),
                                       {Metric::memory_used, "00.0 / 00.0 GiB"},
                                       {Metric::temperature, "00 °C"},
                                       {Metric::clock, "0000 MHz"},
                                       {Metric::charge, "100%"},
                                       {Metric::dram_power, "00.0 W"},
                                       {Metric::renderer_utilization, "100%"},
                                       {Metric::fan, "100%"},
                                       {Metric::fan_speed, "0000 rpm"}}) {
    const bool is_lacked = describe(metric).basic && sample.absences.contains(metric);
    if (sample.reading[metric] || is_lacked) add(metric, widest);
  }
  return all;
}

QRect DeviceTile::sparkline_rect() const {
  const int line = fontMetrics().height();
  if (!wide_) {
    const int short_length = std::clamp(width() - 220, 48, 160);
    return {width() - short_length - 6, padding, short_length, line};
  }
  const int length = std::clamp(width() - 520, 80, 420);
  return {width() - length - 8, padding + 2, length, height() - 2 * padding - 4};
}

bool DeviceTile::event(QEvent* event) {
  if (event->type() == QEvent::ToolTip) setToolTip(device_tooltip(device_));
  return QWidget::event(event);
}

void DeviceTile::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  const QColor base = palette().color(QPalette::Base);
  const QColor ink = palette().color(QPalette::Text);
  painter.fillRect(rect(), focused_ ? blend(base, device_.colour, 0.18) : base);
  painter.fillRect(0, 0, 4, height(), device_.colour);
  const QRect sparkline = sparkline_rect();
  draw_traces(painter, sparkline, sparkline_top_, {&sparkline_, 1});

  const int line = fontMetrics().height();
  const auto write = [&](int x, int row, int right, const QString& text, const QColor& colour) {
    painter.setPen(colour);
    painter.drawText(x, padding + row * (line + 1) + fontMetrics().ascent(),
                     painter.fontMetrics().elidedText(text, Qt::ElideRight, right - x));
  };
  if (hasFocus()) {
    painter.setPen(tone(Tone::accent));
    painter.drawRect(rect().adjusted(0, 0, -1, -1));
  }
  draw_symbol(painter, QPointF(text_left + 4, padding + line / 2.0 + 1), device_.symbol,
              device_.colour);
  QFont bold = font();
  bold.setBold(true);
  painter.setFont(bold);
  // The end of an id tells a machine's devices apart.
  const int id_left = text_left + symbol_width;
  const QString id = painter.fontMetrics().elidedText(device_.id(), Qt::ElideMiddle,
                                                      sparkline.left() - id_left - 4);
  write(id_left, 0, sparkline.left(), id, ink);
  const int name_left = id_left + painter.fontMetrics().horizontalAdvance(id) + 7;
  painter.setFont(font());
  const telemetry::Sample& sample = device_.report.sample;
  if (sample.reading[Metric::throttle] > 0) {
    write(name_left, 0, sparkline.left() - 4,
          tr("throttled: %1").arg(value_text(sample.reading, Metric::throttle)),
          tone(Tone::warning));
  } else {
    write(name_left, 0, sparkline.left() - 4, to_qt(device_.report.info.name), tone(Tone::muted));
  }

  const int right = wide_ ? sparkline.left() + 8 : width() + 4;
  if (sample.state != DeviceState::active) {
    const Tone colour = sample.state == DeviceState::asleep ? Tone::muted : Tone::bad;
    return write(text_left, 1, right, state_text(), tone(colour));
  }
  int x = text_left;
  for (const Slot& slot : value_slots()) {
    if (x + slot.width > right) continue;
    if (wide_) write(x, 1, right, slot.label, tone(Tone::muted));
    write(x, wide_ ? 2 : 1, right, slot.value, ink);
    x += slot.width;
  }
}

void DeviceTile::mousePressEvent(QMouseEvent* event) { emit clicked(event->modifiers()); }

void DeviceTile::keyPressEvent(QKeyEvent* event) {
  if (event->key() != Qt::Key_Space) return QWidget::keyPressEvent(event);
  emit clicked(event->modifiers());
}

}  // namespace wattlab::ui
