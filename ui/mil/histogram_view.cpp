#include "ui/mil/histogram_view.h"

#include <QPainter>
#include <algorithm>

#include "ui/common/widgets.h"

namespace wattlab::ui {
namespace {

QString brief(double value) { return QString::number(value, 'g', 3); }

}  // namespace

HistogramView::HistogramView() { setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed); }

QSize HistogramView::sizeHint() const { return {200, 6 * fontMetrics().height()}; }

void HistogramView::show_histogram(const mil::Histogram& histogram, const QString& remark) {
  QStringList parts{"mean " + brief(histogram.mean), "σ " + brief(histogram.deviation)};
  if (histogram.not_finite > 0) parts.prepend(QString("%1 not finite").arg(histogram.not_finite));
  if (histogram.zeros > 0) {
    parts << QString::number(100.0 * histogram.zeros / histogram.samples, 'f', 1) + "% zeros";
  }
  if (histogram.sampled) parts.prepend("sampled");
  if (!remark.isEmpty()) parts.prepend(remark);
  show_message(parts.join(" · "));
  histogram_ = histogram;
}

void HistogramView::show_message(const QString& text) {
  histogram_.reset();
  text_ = text;
  setToolTip(plain_tooltip(text));
  setAccessibleDescription(text);
  update();
}

void HistogramView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setPen(tone(Tone::muted));
  if (!histogram_) {
    painter.fillRect(rect(), blend(palette().color(QPalette::Base), tone(Tone::grid), 0.35));
    painter.drawText(rect().adjusted(8, 2, -8, -2), Qt::AlignCenter | Qt::TextWordWrap, text_);
    return;
  }
  const int line = fontMetrics().height();
  const QRect plot = rect().adjusted(0, 0, 0, -2 * line - 2);
  const auto& bins = histogram_->bins;
  const double tallest = static_cast<double>(std::max<std::size_t>(1, std::ranges::max(bins)));
  const double step = static_cast<double>(plot.width()) / bins.size();
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    // A lone outlier is what one looks for, so it never shrinks to nothing.
    const double bar = bins[bin] == 0 ? 0 : std::max(2.0, bins[bin] / tallest * plot.height());
    painter.fillRect(QRectF(bin * step, plot.height() - bar, std::max(1.0, step - 1), bar),
                     tone(Tone::accent));
  }
  painter.drawLine(0, plot.height(), width(), plot.height());
  const QRect axis(0, plot.height() + 2, width(), line);
  painter.drawText(axis, Qt::AlignLeft, brief(histogram_->least));
  painter.drawText(axis, Qt::AlignRight, brief(histogram_->greatest));
  if (histogram_->not_finite > 0) painter.setPen(tone(Tone::bad));
  painter.drawText(axis.translated(0, line), Qt::AlignHCenter,
                   fontMetrics().elidedText(text_, Qt::ElideRight, width()));
}

}  // namespace wattlab::ui
