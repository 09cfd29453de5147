#include "ui/data/histogram_view.h"

#include <QMouseEvent>
#include <QPainter>
#include <cmath>

#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

std::vector<Tick> count_ticks(double tallest, int count, bool logarithmic) {
  if (!logarithmic) return ticks_within({1, tallest}, count, 1);
  std::vector<Tick> ticks = ticks_within({0, std::log10(tallest)}, count, 1);
  for (Tick& tick : ticks) {
    tick.value = std::pow(10.0, tick.value);
    tick.label = value_text(tick.value, 1);
  }
  return ticks;
}

}  // namespace

HistogramView::HistogramView() : Canvas("Histogram", "Point at a bar, or use the arrow keys") {
  setObjectName("histogram");
}

void HistogramView::show_slice(Slice slice, bool logarithmic) {
  slice_ = std::move(slice);
  logarithmic_ = logarithmic;
  set_message({});
  if (slice_.size() > 0) return compute();
  work().stop();
  distribution_ = {};
  point_at({});
}

void HistogramView::compute() {
  work().start(
      "Counting…", [slice = slice_](const Watch& watch) { return distribute(slice, watch); },
      [this](std::optional<Distribution> counted) {
        distribution_ = std::move(*counted);
        point_at({});
        if (distribution_.bins.empty()) set_message("No value is finite.");
      });
}

void HistogramView::draw(QPainter& painter) const {
  if (distribution_.bins.empty()) return;
  const QRect area = free_area();
  const auto tallest = static_cast<double>(std::ranges::max(distribution_.bins));
  const auto height_of = [&](double count) {
    return area.height() *
           (logarithmic_ ? std::log1p(count) / std::log1p(tallest) : count / tallest);
  };
  const double ground = area.bottom() + 1;
  const std::vector<Tick> counts =
      count_ticks(tallest, area.height() / (2 * fontMetrics().height()), logarithmic_);
  for (const Tick& tick : counts) rule(painter, area, ground - height_of(tick.value));
  rule(painter, area, ground);

  const double step = static_cast<double>(area.width()) / bin_count();
  const double bar_width = std::min(step > 5 ? step - 1 : step, 80.0);
  for (int bin = 0; bin < bin_count(); ++bin) {
    const QRectF column(area.left() + (bin + 0.5) * step - bar_width / 2, area.top(), bar_width,
                        area.height());
    if (bin == pointed_) painter.fillRect(column, tone(Tone::grid));
    if (distribution_.bins[bin] == 0) continue;
    // A lone outlier is what one looks for, so it never shrinks to nothing.
    const double bar = std::max(3.0, height_of(static_cast<double>(distribution_.bins[bin])));
    painter.fillRect(column.adjusted(0, area.height() - bar, 0, 0), tone(Tone::accent));
  }
  for (const Tick& tick : counts) {
    label_within(painter, area, ground - height_of(tick.value), tick.label);
  }
  const Extent& range = distribution_.range;
  const int room = fontMetrics().horizontalAdvance(value_text(range.high, 0) + "00000");
  for (const Tick& tick :
       ticks_within(range, area.width() / room, distribution_.integers_per_bin > 0 ? 1 : 0)) {
    label_below(painter, area, area.left() + range.share_of(tick.value) * area.width(), tick.label);
  }
}

void HistogramView::point_at(std::optional<int> bin) {
  pointed_.reset();
  if (!bin || bin_count() == 0) return set_readout({});
  pointed_ = std::clamp(*bin, 0, bin_count() - 1);
  const double from = distribution_.range.at_share(static_cast<double>(*pointed_) / bin_count());
  const double to = distribution_.range.at_share((*pointed_ + 1.0) / bin_count());
  const double inset = distribution_.integers_per_bin > 0 ? 0.5 : 0;
  const double step = inset > 0 ? 1 : (to - from) / 10;
  QStringList ends{value_text(from + inset, step), value_text(to - inset, step)};
  ends.removeDuplicates();
  set_readout(ends.join(" to ") + ": " + count_text(distribution_.bins[*pointed_]) + " of " +
              count_text(slice_.size()));
}

void HistogramView::leaveEvent(QEvent* /*event*/) { point_at({}); }

void HistogramView::mouseMoveEvent(QMouseEvent* event) {
  const QRect area = free_area();
  point_at(static_cast<int>((event->position().x() - area.left()) / area.width() * bin_count()));
}

void HistogramView::keyPressEvent(QKeyEvent* event) {
  switch (event->key()) {
    case Qt::Key_Left:
      return point_at(pointed_.value_or(bin_count()) - 1);
    case Qt::Key_Right:
      return point_at(pointed_.value_or(-1) + 1);
    case Qt::Key_Home:
      return point_at(0);
    case Qt::Key_End:
      return point_at(bin_count());
    default:
      Canvas::keyPressEvent(event);
  }
}

}  // namespace wattlab::ui
