#include "ui/monitor/device_tile.h"

#include <QAccessible>
#include <QKeyEvent>
#include <QMouseEvent>
#include <QPainter>
#include <algorithm>
#include <array>

#include "ui/monitor/axes.h"
#include "ui/monitor/symbols.h"

namespace wattlab::ui {
namespace {

using telemetry::DeviceState;
using telemetry::Metric;

constexpr int text_left = 11;
constexpr int text_right = 7;
constexpr int padding = 4;
constexpr int bar_height = 3;
constexpr int gauge_gap = 8;

struct GaugeKind {
  Metric metric;
  const char* caption;
  /// In letters of the usual font. It is fixed, so that digits do not move their neighbours.
  double width;
  std::optional<Metric> limit;
};

/// In the order in which they get room.
constexpr auto gauge_kinds = std::to_array<GaugeKind>({
    {Metric::power, "power", 8, Metric::power_limit},
    {Metric::utilization, "busy", 6.6},
    {Metric::memory_used, "memory", 9, Metric::memory_total},
    {Metric::temperature, "temp.", 6},
    {Metric::charge, "charge", 6.6},
    {Metric::clock, "clock", 10.5},
    {Metric::dram_power, "DRAM", 8},
    {Metric::renderer_utilization, "renderer", 7.5},
    {Metric::fan, "fan", 6.6},
    {Metric::fan_speed, "fan", 10},
});

QFont scaled(QFont font, double factor, bool bold = false) {
  if (font.pointSizeF() > 0) font.setPointSizeF(font.pointSizeF() * factor);
  font.setBold(bold);
  return unshaped(font);
}

/// With three digits at most, where the unit allows: {"412", "W"}.
std::pair<QString, QString> number_and_unit(Metric metric, double value) {
  const auto short_number = [](double number) {
    return QString::number(number, 'f', number < 9.995 ? 2 : (number < 99.95 ? 1 : 0));
  };
  switch (describe(metric).unit) {
    case telemetry::Unit::watts:
      return {short_number(value), "W"};
    case telemetry::Unit::bytes:
      return {short_number(value / 0x1p30), "GiB"};
    case telemetry::Unit::percent:
      return {QString::number(value, 'f', 0), "%"};
    default:
      const QString text = to_qt(format_value(metric, value));
      return {text.section(' ', 0, 0), text.section(' ', 1)};
  }
}

QString state_text(DeviceState state) {
  switch (state) {
    case DeviceState::active:
      return {};
    case DeviceState::asleep:
      return DeviceTile::tr("Asleep; reading would wake it");
    case DeviceState::gone:
      return DeviceTile::tr("Gone");
    default:
      return DeviceTile::tr("Not answering");
  }
}

}  // namespace

DeviceTile::DeviceTile(QWidget* parent)
    : QWidget(parent),
      plain_(scaled(font(), 1)),
      bold_(scaled(font(), 1, true)),
      large_(scaled(font(), 1.45)),
      small_(scaled(font(), 0.85)) {
  setAttribute(Qt::WA_OpaquePaintEvent);
  setFocusPolicy(Qt::TabFocus);
  setCursor(Qt::PointingHandCursor);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  set_captions(true);
}

void DeviceTile::show_device(ShownDevice device, const telemetry::History& history) {
  if (device.colour != device_.colour) update();
  device_ = std::move(device);
  const telemetry::Sample& sample = device_.report.sample;
  Face face{.id = device_.id(), .remark = to_qt(device_.report.info.name)};
  if (!alert_.isEmpty()) {
    face.remark = "⚠ " + alert_;
    face.remark_tone = Tone::bad;
  } else if (sample.reading[Metric::throttle] > 0) {
    face.remark = tr("throttled: %1").arg(value_text(sample.reading, Metric::throttle));
    face.remark_tone = Tone::warning;
  }
  if (const std::optional<Joules> energy = history.energy(device_.key()))
    face.energy = to_qt(telemetry::format_watt_hours(*energy));
  face.state = state_text(sample.state);
  lay_out_gauges(history, face);
  if (face.state.isEmpty() && face.gauges.empty()) face.state = tr("no readings");

  if (!face.sparkline.isEmpty()) {
    const Metric metric =
        history.has(device_.key(), Metric::power) ? Metric::power : Metric::utilization;
    const telemetry::TimeRange all = history.extent().value_or(telemetry::TimeRange());
    const Seconds span = std::clamp(all.length(), Seconds(5), Seconds(60));
    sparkline_ = {envelope_of(history.trace(device_.key(), metric, {all.end - span, all.end},
                                            face.sparkline.width())),
                  device_.colour};
    float largest = 0;
    for (const telemetry::TracePoint& point : sparkline_.points)
      largest = std::max(largest, point.high);
    sparkline_top_ = axis_top(metric, largest);
    update(face.sparkline);
  }
  if (face == face_) return;
  face_ = std::move(face);
  if (accessibleName() != face_.id) setAccessibleName(face_.id);
  if (QAccessible::isActive()) setAccessibleDescription(text());
  update();
}

void DeviceTile::lay_out_gauges(const telemetry::History& history, Face& face) const {
  const telemetry::Reading& reading = device_.report.sample.reading;
  const double letter = QFontMetricsF(font()).horizontalAdvance('0') * 0.88;
  const int top = padding + fontMetrics().height();
  const int right = width() - text_right;
  int x = text_left;
  for (const GaugeKind& kind : gauge_kinds) {
    const int room = qRound(kind.width * letter);
    if (!history.has(device_.key(), kind.metric)) continue;
    if (x + room > right) break;
    Gauge& gauge = face.gauges.emplace_back(Gauge{"–", "", tr(kind.caption)});
    gauge.rect = {x, top, room, height() - top - padding};
    x += room + gauge_gap;
    const std::optional<double> value = reading[kind.metric];
    if (!value) continue;
    std::tie(gauge.number, gauge.unit) = number_and_unit(kind.metric, *value);
    const telemetry::Unit unit = describe(kind.metric).unit;
    if (unit == telemetry::Unit::percent || unit == telemetry::Unit::celsius)
      gauge.level = *value / 100;
    if (const auto limit = kind.limit ? reading[*kind.limit] : std::nullopt; limit && *limit > 0) {
      gauge.level = *value / *limit;
      const double amount = unit == telemetry::Unit::bytes ? *limit / 0x1p30 : *limit;
      gauge.caption =
          tr("of %1 %2").arg(QString::number(amount, 'f', amount < 9.5 ? 1 : 0), gauge.unit);
    }
  }
  constexpr int least_sparkline = 90;
  constexpr int most_gap = 18;
  if (face.gauges.empty()) return;
  // Room that is left goes to the gauges first.
  const int count = static_cast<int>(face.gauges.size());
  const int spare = right - x + gauge_gap;
  const bool has_sparkline = spare > least_sparkline + count * most_gap / 2;
  const int extra =
      has_sparkline ? std::min((spare - least_sparkline) / count, most_gap) : spare / count;
  for (int index = 0; Gauge& gauge : face.gauges) {
    gauge.rect.adjust(index * extra, 0, (index + 1) * extra, 0);
    ++index;
  }
  const int left = face.gauges.back().rect.right() + 2 * gauge_gap;
  if (has_sparkline) face.sparkline = {left, top + 3, right - left, height() - top - 3 - padding};
}

void DeviceTile::set_captions(bool shown) {
  captions_ = shown;
  setFixedHeight(2 * padding + fontMetrics().height() + QFontMetrics(large_).height() + bar_height +
                 (shown ? QFontMetrics(small_).height() + 2 : 2));
}

void DeviceTile::set_focused(bool focused) {
  if (std::exchange(focused_, focused) != focused) update();
}

void DeviceTile::set_alert(const QString& alert) { alert_ = alert; }

QString DeviceTile::text() const {
  QStringList values{face_.state};
  for (const Gauge& gauge : face_.gauges) {
    if (face_.state.isEmpty()) values << gauge.number + ' ' + gauge.unit + ' ' + gauge.caption;
  }
  values << face_.energy << alert_;
  values.removeAll("");
  return values.join(", ");
}

bool DeviceTile::event(QEvent* event) {
  if (event->type() == QEvent::ToolTip) setToolTip(device_tooltip(device_));
  return QWidget::event(event);
}

void DeviceTile::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  QColor ground = palette().color(QPalette::Base);
  if (focused_) ground = blend(ground, device_.colour, 0.18);
  painter.fillRect(rect(), alert_.isEmpty() ? ground : blend(ground, tone(Tone::bad), 0.14));
  painter.fillRect(0, 0, 4, height(), device_.colour);
  if (hasFocus()) {
    painter.setPen(tone(Tone::accent));
    painter.drawRect(rect().adjusted(0, 0, -1, -1));
  }
  paint_heading(painter);
  if (!face_.state.isEmpty()) {
    const bool is_asleep = device_.report.sample.state == DeviceState::asleep;
    painter.setPen(tone(is_asleep ? Tone::muted : Tone::bad));
    painter.drawText(rect().adjusted(text_left, fontMetrics().height(), 0, 0), Qt::AlignVCenter,
                     face_.state);
    return;
  }
  paint_gauges(painter);
  if (!face_.sparkline.isEmpty())
    draw_traces(painter, face_.sparkline, sparkline_top_, {&sparkline_, 1});
}

void DeviceTile::paint_heading(QPainter& painter) const {
  const QFontMetrics metrics(plain_);
  painter.setFont(plain_);
  const int baseline = padding + metrics.ascent();
  const int energy_left = width() - text_right - metrics.horizontalAdvance(face_.energy);
  draw_symbol(painter, QPointF(text_left + 4, padding + metrics.height() / 2.0), device_.symbol,
              device_.colour);
  painter.setPen(palette().color(QPalette::Text));
  // In a narrow tile, an alert needs the room more.
  const bool has_energy = alert_.isEmpty() || width() > 50 * metrics.horizontalAdvance('0');
  const int right = has_energy ? energy_left - 6 : width() - text_right;
  if (has_energy) painter.drawText(energy_left, baseline, face_.energy);
  painter.setFont(bold_);
  // The end of an id tells a machine's devices apart.
  int x = text_left + symbol_width;
  const QString id = painter.fontMetrics().elidedText(face_.id, Qt::ElideMiddle, right - x);
  painter.drawText(x, baseline, id);
  x += painter.fontMetrics().horizontalAdvance(id) + 7;
  painter.setFont(plain_);
  painter.setPen(tone(face_.remark_tone));
  painter.drawText(x, baseline, metrics.elidedText(face_.remark, Qt::ElideRight, right - x));
}

void DeviceTile::paint_gauges(QPainter& painter) const {
  if (face_.gauges.empty()) return;
  const QFontMetrics large(large_);
  const int baseline = face_.gauges.front().rect.top() + large.ascent();
  const int bar_top = face_.gauges.front().rect.top() + large.height();
  const QColor track = tone(Tone::grid);
  painter.setFont(large_);
  painter.setPen(palette().color(QPalette::Text));
  for (const Gauge& gauge : face_.gauges) {
    painter.drawText(gauge.rect.left(), baseline, gauge.number);
    QRect bar(gauge.rect.left(), bar_top, gauge.rect.width(), bar_height);
    if (!gauge.level) continue;
    painter.fillRect(bar, track);
    bar.setWidth(qRound(std::clamp(*gauge.level, 0.0, 1.0) * bar.width()));
    painter.fillRect(bar, device_.colour);
  }
  painter.setFont(small_);
  painter.setPen(tone(Tone::muted));
  const int caption_baseline = bar_top + bar_height + 2 + painter.fontMetrics().ascent();
  for (const Gauge& gauge : face_.gauges) {
    painter.drawText(gauge.rect.left() + large.horizontalAdvance(gauge.number) + 2, baseline,
                     gauge.unit);
    if (captions_) painter.drawText(gauge.rect.left(), caption_baseline, gauge.caption);
  }
}

void DeviceTile::mousePressEvent(QMouseEvent* event) { emit clicked(event->modifiers()); }

void DeviceTile::keyPressEvent(QKeyEvent* event) {
  if (event->key() != Qt::Key_Space) return QWidget::keyPressEvent(event);
  emit clicked(event->modifiers());
}

}  // namespace wattlab::ui
