#include "ui/monitor/bands.h"

#include <QFontMetrics>
#include <QGuiApplication>
#include <QPainter>
#include <algorithm>
#include <numeric>

#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

constexpr int least_width = 2;
constexpr int padding = 5;
constexpr int widest_text = 220;

bool is_note(const telemetry::Band& band) { return band.succeeded && band.end == band.begin; }

Tone tone_of(const telemetry::Band& band) {
  if (is_note(band)) return Tone::muted;
  return band.succeeded ? Tone::accent : Tone::bad;
}

/// A gap tells a band from the next, as with phases that follow each other at once.
int drawn_right(const BandLayout::Mark& mark) {
  return mark.right - mark.left > 4 * least_width ? mark.right - least_width : mark.right;
}

QColor colour_of(Tone which, double opacity) {
  QColor colour = tone(which);
  colour.setAlphaF(static_cast<float>(opacity));
  return colour;
}

}  // namespace

BandLayout::BandLayout(std::span<const telemetry::Band> bands, telemetry::TimeRange range,
                       const QRect& strip, const QFontMetrics& metrics)
    : strip_(strip) {
  if (strip.width() <= least_width) return;
  const int end = strip.left() + strip.width();
  const auto x_of = [&](telemetry::Timestamp time) {
    const double place = std::clamp((time - range.begin) / range.length(), 0.0, 1.0);
    return strip.left() + qRound(place * strip.width());
  };
  std::vector<int> counts;
  for (const telemetry::Band& band : bands) {
    const int left = std::min(x_of(band.begin), end - least_width);
    const int right = std::max(x_of(band.end.value_or(range.end)), left + least_width);
    if (!marks_.empty() && marks_.back().left == left && marks_.back().right == right) {
      marks_.back().band = band;
      ++counts.back();
    } else {
      marks_.push_back({left, right, band});
      counts.push_back(1);
    }
  }

  // Bands are begun in any order, and labels are placed from right to left.
  std::vector<std::size_t> order(marks_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t index) { return std::pair(marks_[index].left, index); });
  int limit = end;
  for (std::size_t next = marks_.size(); next > 0;) {
    const Mark& mark = marks_[order[--next]];
    const QString name =
        (mark.band.succeeded ? "" : "✗ ") +
        metrics.elidedText(to_qt(mark.band.label).simplified(), Qt::ElideMiddle, widest_text);
    Label label{strip, name, tone_of(mark.band)};
    for (int others = counts[order[next]] - 1;; others += counts[order[--next]]) {
      label.text =
          others > 0 ? QStringLiteral("%1 and %2 more").arg(name, QString::number(others)) : name;
      const int width = metrics.horizontalAdvance(label.text) + 2 * padding;
      label.rect.setRect(std::min(mark.left, limit - width), strip.top(), width, strip.height());
      if (next == 0 || marks_[order[next - 1]].left < label.rect.left() - padding) break;
    }
    if (label.rect.left() < 0) break;
    limit = label.rect.left() - 2;
    labels_.push_back(std::move(label));
  }
}

const telemetry::Band* BandLayout::band_at(int x) const {
  for (const int slack : {0, 3}) {
    const auto found = std::find_if(marks_.rbegin(), marks_.rend(), [&](const Mark& mark) {
      return x >= mark.left - slack && x < mark.right + slack;
    });
    if (found != marks_.rend()) return &found->band;
  }
  return nullptr;
}

std::vector<Shade> BandLayout::shades() const {
  const bool is_crowded = std::ssize(marks_) * 8 > strip_.width();
  std::vector<Shade> all;
  all.reserve(marks_.size());
  for (const Mark& mark : marks_) {
    if (is_note(mark.band)) {
      all.push_back({mark.left, mark.left + 1, colour_of(Tone::muted, 0.9)});
      continue;
    }
    const bool stands_alone = (&mark == &marks_.front() || (&mark - 1)->right < mark.left) &&
                              (&mark == &marks_.back() || (&mark + 1)->left > mark.right);
    const double opacity = mark.right - mark.left < 6 && stands_alone && !is_crowded ? 0.4 : 0.14;
    all.push_back({mark.left, drawn_right(mark), colour_of(tone_of(mark.band), opacity)});
  }
  return all;
}

void BandLayout::draw_labels(QPainter& painter) const {
  for (const Mark& mark : marks_) {
    painter.fillRect(mark.left, strip_.bottom() + 1, drawn_right(mark) - mark.left, 3,
                     colour_of(tone_of(mark.band), 1));
  }
  for (const Label& label : labels_) {
    painter.fillRect(label.rect,
                     blend(QGuiApplication::palette().base().color(), tone(label.tone), 0.14));
    painter.setPen(colour_of(label.tone, 1));
    painter.drawText(label.rect, Qt::AlignCenter | Qt::TextSingleLine, label.text);
  }
}

}  // namespace wattlab::ui
