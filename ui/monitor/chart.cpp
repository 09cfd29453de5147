#include "ui/monitor/chart.h"

#include <QPaintEvent>
#include <QPainter>
#include <algorithm>
#include <ranges>

#include "ui/common/theme.h"
#include "ui/monitor/feed.h"
#include "ui/report/picture/picture_menu.h"

namespace wattlab::ui {
namespace {

using telemetry::Metric;
using telemetry::TimeRange;

constexpr int right_margin = 18;
constexpr int side_padding = 8;
constexpr std::chrono::milliseconds frame_pause(100);

bool shows_throttling(Metric metric) { return metric == Metric::power || metric == Metric::clock; }

QColor translucent(QColor colour, float opacity) {
  colour.setAlphaF(opacity);
  return colour;
}

}  // namespace

Chart::Chart(std::shared_ptr<telemetry::History> history, std::vector<Metric> metrics, Style style,
             QWidget* parent)
    : QWidget(parent), history_(std::move(history)), metrics_(std::move(metrics)), style_(style) {
  setAttribute(Qt::WA_OpaquePaintEvent);
  setMouseTracking(true);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
  setAccessibleName(tr("Readings over time"));
  setAccessibleDescription(tr("Arrows pan, plus and minus zoom, Enter selects what is in view"));
  offer_picture(this, [this] { return drawing(); });
  new Feed(history_, this, frame_pause, [this] { refresh(); });
}

void Chart::set_drag(Drag drag) {
  drag_ = drag;
  setCursor(drag == Drag::selects ? Qt::CrossCursor : Qt::ArrowCursor);
}

void Chart::set_focus(std::set<std::string> keys) {
  focus_ = std::move(keys);
  refresh();
}

void Chart::set_stored() {
  viewport_.set_stored();
  refresh();
}

void Chart::set_live(bool live) {
  viewport_.set_live(live);
  refresh();
}

void Chart::set_span(Seconds span) {
  viewport_.set_span(span);
  refresh();
}

void Chart::show_range(TimeRange range) {
  viewport_.set_extent(history_->extent().value_or(range));
  viewport_.show(range);
  refresh();
}

void Chart::select(std::optional<TimeRange> range) {
  selection_ = range;
  refresh();
}

void Chart::show_band(const telemetry::Band& band) {
  const TimeRange extent = history_->extent().value_or(TimeRange{band.begin, band.begin});
  selection_ = {band.begin, band.end.value_or(std::max(extent.end, band.begin))};
  const Seconds margin = std::max(selection_->length(), Seconds(2));
  show_range({selection_->begin - margin, selection_->end + margin});
}

QRect Chart::plot_rect(Metric metric) const {
  const auto plot = std::ranges::find(plots_, metric, &Plot::metric);
  return plot == plots_.end() ? QRect() : frame_.areas[plot - plots_.begin()].rect;
}

int Chart::x_of(telemetry::Timestamp time) const {
  const double place = (time - viewport_.range().begin) / viewport_.span();
  return plot_left() + qRound(std::clamp(place, 0.0, 1.0) * plot_width());
}

QSize Chart::minimumSizeHint() const {
  return {320, fontMetrics().height() * (style_ == Style::strip ? 7 : 15)};
}

QFont Chart::small_font() const {
  QFont small = font();
  if (small.pointSizeF() > 0) small.setPointSizeF(small.pointSizeF() * 0.9);
  return small;
}

int Chart::plot_left() const { return fontMetrics().averageCharWidth() * 10 + side_padding; }

int Chart::plot_width() const { return std::max(width() - plot_left() - right_margin, 1); }

TimeRange Chart::extent() const {
  std::optional<TimeRange> all = history_->extent();
  if (!all || !viewport_.is_stored()) return all.value_or(TimeRange());
  // A run or a note may lie just beyond the samples.
  constexpr Seconds reach(1);
  const TimeRange most{all->begin - reach, all->end + reach};
  for (const telemetry::Band& band : history_->bands(most)) {
    if (band.begin >= most.begin) all->begin = std::min(all->begin, band.begin);
    if (band.end && *band.end <= most.end) all->end = std::max(all->end, *band.end);
  }
  return *all;
}

void Chart::refresh() {
  viewport_.set_extent(extent());
  devices_ = shown_devices(*history_);
  std::erase_if(devices_, [&](const ShownDevice& device) {
    return !focus_.empty() && !focus_.contains(device.key());
  });
  plots_.clear();
  for (const Metric metric : metrics_) {
    Plot plot = read_plot(metric);
    if (!plot.traces.empty()) plots_.push_back(std::move(plot));
  }
  read_throttling();

  if (Frame frame = lay_out(); frame != frame_) {
    frame_ = std::move(frame);
    frame_is_drawn_ = false;
    update();
  }
  // A run that has just begun is later than the newest sample.
  TimeRange reach = viewport_.range();
  if (viewport_.is_live()) reach.end += std::chrono::hours(1);
  bands_ = BandLayout(history_->bands(reach), viewport_.range(), frame_.band_strip,
                      QFontMetrics(small_font()));
  if (!frame_.areas.empty()) {
    update(0, frame_.band_strip.top(), width(), frame_.band_strip.height() + 3);
    for (const PlotArea& area : frame_.areas) update(area.rect.adjusted(-7, -7, 0, 7));
  }
  if (pointer_ && !gesture_) show_tooltip();
  emit changed();
}

Chart::Plot Chart::read_plot(Metric metric) const {
  Plot plot{metric};
  double largest = 0;
  const auto add = [&](const ShownDevice& device, Metric drawn) {
    if (!history_->has(device.key(), drawn)) return;
    plot.traces.push_back({history_->trace(device.key(), drawn, viewport_.range(), plot_width()),
                           device.colour, drawn != metric,
                           drawn == metric && devices_.size() > 1 ? device.symbol : QString()});
    for (const telemetry::TracePoint& point : plot.traces.back().points) {
      largest = std::max<double>(largest, point.high);
    }
  };
  // The first device is drawn last, over the others.
  for (const ShownDevice& device : std::views::reverse(devices_)) {
    if (!history_->has(device.key(), metric)) continue;
    if (metric == Metric::power && style_ == Style::full) add(device, Metric::power_limit);
    add(device, metric);
    if (metric == Metric::memory_used) {
      largest = std::max(largest, device.report.sample.reading[Metric::memory_total].value_or(0));
    }
  }
  plot.top = axis_top(metric, largest);
  return plot;
}

void Chart::read_throttling() {
  const int columns = plot_width();
  const auto column_of = [&](float x) {
    return static_cast<int>(std::clamp(x, 0.0F, static_cast<float>(columns - 1)));
  };
  throttled_.clear();
  for (const ShownDevice& device : devices_) {
    const auto points = history_->trace(device.key(), Metric::throttle, viewport_.range(), columns);
    for (std::size_t index = 0; index < points.size(); ++index) {
      const float from = points[index].x;
      const bool lasts = index + 1 < points.size() && points[index + 1].joined;
      const float to = lasts ? points[index + 1].x : from;
      if (points[index].high == 0 || to < 0 || from > static_cast<float>(columns)) continue;
      throttled_.resize(columns);
      for (int column = column_of(from); column <= column_of(to); ++column)
        throttled_[column] = true;
    }
  }
}

QString Chart::title_of(const Plot& plot) const {
  QString title = to_qt(describe(plot.metric).label);
  if (style_ == Style::strip) return title;
  QStringList keys;
  if (std::ranges::any_of(plot.traces, &Trace::dashed)) keys << tr("dashed: limit");
  if (!throttled_.empty() && shows_throttling(plot.metric)) {
    keys << tr("amber: throttled");
  }
  return keys.empty() ? title : title + "  (" + keys.join(", ") + ")";
}

Chart::Frame Chart::lay_out() const {
  const int line = QFontMetrics(small_font()).height();
  Frame frame{.size = size()};
  int y = style_ == Style::strip ? 2 : 6;
  if (std::ranges::count(plots_, Metric::power, &Plot::metric) == 0) {
    frame.note = no_power_text(devices_);
    if (devices_.empty())
      frame.note =
          viewport_.is_stored() ? tr("There are no readings.") : tr("Looking for sensors…");
  }
  if (!frame.note.isEmpty()) {
    const QRect room(side_padding, y, width() - 2 * side_padding, height());
    const QFontMetrics metrics(style_ == Style::strip ? small_font() : font());
    frame.note_rect = room;
    frame.note_rect.setHeight(metrics.boundingRect(room, Qt::TextWordWrap, frame.note).height());
    y += frame.note_rect.height() + (style_ == Style::strip ? 1 : 4);
  }
  if (plots_.empty()) return frame;

  frame.band_strip = {plot_left(), y, plot_width(), line + 1};
  y += line + 4;
  const int gap = style_ == Style::strip ? line / 2 + 2 : line + 9;
  if (style_ == Style::full) y += line + 5;
  const auto count = static_cast<int>(plots_.size());
  const int room = height() - y - (line + 6) - gap * (count - 1);
  // Power is what the window is for, so it gets a larger share.
  const auto weight = [](const Plot& plot) { return plot.metric == Metric::power ? 3 : 2; };
  int weights = 0;
  for (const Plot& plot : plots_) weights += weight(plot);
  for (const Plot& plot : plots_) {
    const QRect rect(plot_left(), y, plot_width(), std::max(room * weight(plot) / weights, 8));
    const int steps = rect.height() > 8 * line ? 4 : (rect.height() > 3 * line ? 2 : 1);
    TickMarks values = value_marks(plot.metric, plot.top, style_ == Style::strip ? 1 : steps);
    // In the strip this label would run into the next plot's highest.
    if (style_ == Style::strip && &plot != &plots_.back()) values.front().label.clear();
    frame.areas.push_back({rect, std::move(values)});
    frame.titles << title_of(plot);
    y += rect.height() + gap;
  }
  const TimeRange range = viewport_.range();
  const Seconds offset = history_->wall_offset();
  frame.times = viewport_.is_live() && !viewport_.is_stored()
                    ? marks_before_now(viewport_.span(), plot_width())
                    : clock_marks({range.begin + offset, range.end + offset}, plot_width());
  return frame;
}

void Chart::draw_frame() {
  const QSize pixels = (QSizeF(size()) * devicePixelRatio()).toSize();
  if (frame_image_.size() != pixels) frame_image_ = QImage(pixels, QImage::Format_RGB32);
  frame_image_.setDevicePixelRatio(devicePixelRatio());
  frame_image_.fill(palette().color(QPalette::Base));
  if (!frame_.areas.empty()) {
    axes_.draw(frame_image_, size(), small_font(), frame_.areas, frame_.times);
  }

  QPainter painter(&frame_image_);
  draw_words(painter);
  frame_is_drawn_ = true;
}

void Chart::draw_words(QPainter& painter) const {
  painter.setFont(style_ == Style::strip ? small_font() : font());
  painter.setPen(tone(Tone::muted));
  painter.drawText(frame_.note_rect, Qt::TextWordWrap, frame_.note);
  painter.setFont(small_font());
  painter.setPen(palette().color(QPalette::Text));
  for (qsizetype index = 0; index < frame_.titles.size(); ++index) {
    const QRect& rect = frame_.areas[index].rect;
    if (style_ == Style::full) {
      painter.drawText(rect.left(), rect.top() - 5, frame_.titles[index]);
    } else {
      painter.drawText(QRect(0, rect.top(), rect.left() - 4, rect.height()),
                       Qt::AlignRight | Qt::AlignVCenter | Qt::TextDontClip, frame_.titles[index]);
    }
  }
}

void Chart::paintEvent(QPaintEvent* /*event*/) {
  if (!frame_is_drawn_ || frame_image_.devicePixelRatio() != devicePixelRatio()) draw_frame();
  QPainter painter(this);
  painter.drawImage(0, 0, frame_image_);
  if (plots_.empty()) return;
  painter.setFont(small_font());
  bands_.draw_labels(painter);
  for (std::size_t index = 0; index < plots_.size(); ++index) {
    const Plot& plot = plots_[index];
    const QRect& area = frame_.areas[index].rect;
    std::vector<Shade> shades = shades_of(plot);
    if (pointer_) shades.push_back({pointer_->x(), pointer_->x() + 1, tone(Tone::muted)});
    draw_traces(painter, area, plot.top, plot.traces, shades);
    draw_symbols(painter, area, plot.top, plot.traces);
  }
}

std::vector<Shade> Chart::shades_of(const Plot& plot) const {
  std::vector<Shade> shades = bands_.shades();
  const QColor amber = translucent(QColor(0xE69F00), 0.22F);
  const int left = plot_left();
  for (int column = 0; shows_throttling(plot.metric) && column < std::ssize(throttled_); ++column) {
    if (throttled_[column]) shades.push_back({left + column, left + column + 1, amber});
  }
  if (selection_) {
    shades.push_back({x_of(selection_->begin), x_of(selection_->end),
                      translucent(palette().color(QPalette::Text), 0.12F)});
  }
  return shades;
}

void Chart::resizeEvent(QResizeEvent* /*event*/) { refresh(); }

void Chart::changeEvent(QEvent* event) {
  if (event->type() != QEvent::PaletteChange && event->type() != QEvent::FontChange) return;
  frame_ = {};
  refresh();
}

}  // namespace wattlab::ui
