#include "ui/monitor/chart.h"

#include <QPaintEvent>
#include <QPainter>
#include <algorithm>
#include <limits>
#include <ranges>

#include "ui/common/theme.h"
#include "ui/monitor/feed.h"
#include "ui/monitor/symbols.h"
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
  feed_ = new Feed(history_, this, frame_pause, [this] { refresh(); });
}

void Chart::set_style(Style style) {
  style_ = style;
  updateGeometry();
  refresh();
}

void Chart::set_metrics(std::vector<Metric> metrics) {
  metrics_ = std::move(metrics);
  refresh();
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
  if (style_ == Style::ribbon) return {120, fontMetrics().height() + 10};
  return {320, fontMetrics().height() * (style_ == Style::strip ? 9 : 15)};
}

QFont Chart::small_font() const {
  QFont small = font();
  if (small.pointSizeF() > 0) small.setPointSizeF(small.pointSizeF() * 0.9);
  return unshaped(small);
}

int Chart::plot_left() const {
  return style_ == Style::ribbon ? 0 : fontMetrics().averageCharWidth() * 10 + side_padding;
}

int Chart::plot_width() const {
  return std::max(width() - plot_left() - (style_ == Style::ribbon ? 0 : right_margin), 1);
}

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
  std::vector<Plot> plots;
  for (const Metric metric : metrics_) {
    Plot plot = read_plot(metric);
    if (!plot.traces.empty()) plots.push_back(std::move(plot));
    if (style_ == Style::ribbon && !plots.empty()) break;
  }
  left_out_.clear();
  for (; std::ssize(plots) > most_plots(); plots.pop_back())
    left_out_.prepend(to_qt(describe(plots.back().metric).label));
  plots_ = std::move(plots);
  // Many lines are redrawn less often, so that a chart costs about the same with any number.
  int lines = 0;
  for (const Plot& plot : plots_) lines += static_cast<int>(plot.traces.size());
  feed_->set_pause(std::clamp(lines * frame_pause / 15, frame_pause, 3 * frame_pause));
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
    // Under a clip of several rectangles, Qt would copy images slowly and on several threads.
    update(QRect(QPoint(0, frame_.band_strip.top()),
                 frame_.areas.back().rect.bottomRight() + QPoint(0, 7)));
  }
  if (pointer_ && !gesture_) show_tooltip();
  emit changed();
}

/// A few charts that can be read are worth more than many slivers. A picture is as high as it
/// needs.
int Chart::most_plots() const {
  if (style_ != Style::full || !isVisible()) return std::numeric_limits<int>::max();
  const int line = fontMetrics().height();
  return std::max((height() - 3 * line) / (4 * line), 2);
}

Chart::Plot Chart::read_plot(Metric metric) const {
  Plot plot{metric};
  double largest = 0;
  double widest_swing = 0;
  const auto add = [&](const ShownDevice& device, Metric drawn) {
    if (!history_->has(device.key(), drawn)) return;
    plot.traces.push_back(
        {envelope_of(history_->trace(device.key(), drawn, viewport_.range(), plot_width())),
         device.colour, drawn != metric,
         drawn == metric && devices_.size() > 1 ? device.symbol : QString()});
    float low = std::numeric_limits<float>::max();
    float high = 0;
    for (const telemetry::TracePoint& point : plot.traces.back().points) {
      low = std::min(low, point.low);
      high = std::max(high, point.high);
    }
    largest = std::max<double>(largest, high);
    widest_swing = std::max<double>(widest_swing, high - low);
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
  // The two thresholds differ, so that the plots do not keep changing size.
  const auto before = std::ranges::find(plots_, metric, &Plot::metric);
  const bool was_level = before == plots_.end() || before->is_level;
  plot.is_level = gesture_ ? was_level : widest_swing < plot.top * (was_level ? 0.08 : 0.03);
  // Power and utilization are what one watches for a change.
  if (metric == Metric::power || metric == Metric::utilization) plot.is_level = false;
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
  if (style_ != Style::full) return title;
  QStringList keys;
  if (std::ranges::any_of(plot.traces, &Trace::dashed)) keys << tr("dashed: limit");
  if (!throttled_.empty() && shows_throttling(plot.metric)) {
    keys << tr("amber bar: throttled");
  }
  return keys.empty() ? title : title + "  (" + keys.join(", ") + ")";
}

QString Chart::missing_text() const {
  if (devices_.empty())
    return viewport_.is_stored() ? tr("There are no readings.") : tr("Looking for sensors…");
  if (metrics_.empty()) return tr("Choose what to chart with the Charts button.");
  const bool lacks_power = std::ranges::count(metrics_, Metric::power) > 0 &&
                           std::ranges::count(plots_, Metric::power, &Plot::metric) == 0;
  const QString no_room =
      left_out_.empty() ? QString() : tr("No room for: %1.").arg(left_out_.join(", "));
  return ((lacks_power ? no_power_text(devices_) : QString()) + ' ' + no_room).trimmed();
}

std::vector<int> Chart::share_height(int room) const {
  constexpr int least = 8;
  const auto count = static_cast<int>(plots_.size());
  const auto level = static_cast<int>(std::ranges::count(plots_, true, &Plot::is_level));
  // A level line has only its value to tell.
  const int level_height =
      level == count ? room / count : std::min(room / count, 5 * fontMetrics().height() / 2);
  // Power is what the window is for, so it gets a larger share.
  const auto weight = [](const Plot& plot) { return plot.metric == Metric::power ? 3 : 2; };
  int weights = 0;
  for (const Plot& plot : plots_) weights += plot.is_level ? 0 : weight(plot);
  const int rest = room - level * level_height;
  std::vector<int> heights;
  heights.reserve(plots_.size());
  for (const Plot& plot : plots_) {
    heights.push_back(
        std::max(plot.is_level ? level_height : rest * weight(plot) / std::max(weights, 1), least));
  }
  return heights;
}

Chart::Frame Chart::lay_out() const {
  const int line = QFontMetrics(small_font()).height();
  Frame frame{.size = size()};
  if (style_ == Style::ribbon) {
    frame.band_strip = {0, 0, width(), line + 1};
    if (!plots_.empty()) frame.areas.push_back({rect()});
    return frame;
  }
  int y = style_ == Style::strip ? 2 : 6;
  if (style_ == Style::full) frame.note = missing_text();
  if (!frame.note.isEmpty()) {
    const QRect room(side_padding, y, width() - 2 * side_padding, height());
    frame.note_rect = room;
    frame.note_rect.setHeight(
        fontMetrics().boundingRect(room, Qt::TextWordWrap, frame.note).height());
    y += frame.note_rect.height() + 4;
  }
  if (plots_.empty()) return frame;

  frame.band_strip = {plot_left(), y, plot_width(), line + 1};
  y += line + 4;
  const int gap = style_ == Style::strip ? line / 2 + 2 : line + 9;
  if (style_ == Style::full) y += line + 5;
  const auto count = static_cast<int>(plots_.size());
  const int room = height() - y - (line + 6) - gap * (count - 1);
  const std::vector<int> heights = share_height(room);
  for (const Plot& plot : plots_) {
    const QRect rect(plot_left(), y, plot_width(), heights[frame.areas.size()]);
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
  if (!frame_.areas.empty() && style_ != Style::ribbon) {
    axes_.draw(frame_image_, size(), small_font(), frame_.areas, frame_.times);
  }

  QPainter painter(&frame_image_);
  draw_words(painter);
  frame_is_drawn_ = true;
}

void Chart::draw_words(QPainter& painter) const {
  painter.setFont(font());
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
  std::vector<Shade> tints = shades();
  if (pointer_) tints.push_back({pointer_->x(), pointer_->x() + 1, tone(Tone::muted)});
  for (std::size_t index = 0; index < plots_.size(); ++index) {
    const Plot& plot = plots_[index];
    const QRect& area = frame_.areas[index].rect;
    draw_throttling(painter, plot.metric, area);
    draw_traces(painter, area, plot.top, plot.traces, tints);
    if (style_ != Style::ribbon) draw_symbols(painter, area, plot.top, plot.traces);
  }
  bands_.draw_labels(painter);
}

void Chart::draw_throttling(QPainter& painter, Metric metric, const QRect& area) const {
  constexpr int thickness = 3;
  if (!shows_throttling(metric)) return;
  for (auto from = throttled_.begin(); from != throttled_.end();) {
    const auto to = std::find(from, throttled_.end(), !*from);
    if (*from) {
      painter.fillRect(area.left() + static_cast<int>(from - throttled_.begin()),
                       area.bottom() + 1 - thickness, static_cast<int>(to - from), thickness,
                       QColor(0xE69F00));
    }
    from = to;
  }
}

std::vector<Shade> Chart::shades() const {
  std::vector<Shade> all = bands_.shades();
  if (selection_) {
    all.push_back({x_of(selection_->begin), x_of(selection_->end),
                   translucent(palette().color(QPalette::Text), 0.12F)});
  }
  return all;
}

void Chart::resizeEvent(QResizeEvent* /*event*/) { refresh(); }

void Chart::changeEvent(QEvent* event) {
  if (event->type() != QEvent::PaletteChange && event->type() != QEvent::FontChange) return;
  frame_ = {};
  refresh();
}

}  // namespace wattlab::ui
