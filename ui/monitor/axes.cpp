#include "ui/monitor/axes.h"

#include <qcustomplot.h>

#include "ui/common/theme.h"
#include "ui/report/picture/custom_plot.h"

namespace wattlab::ui {
namespace {

void set_up(QCPAxis& axis, const TickMarks& marks, bool labelled, const QFont& font) {
  const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
  for (const TickMark& mark : marks) ticker->addTick(mark.place, mark.label);
  const QPen line(tone(Tone::grid), 0);
  axis.setTicker(ticker);
  axis.setRange(0, 1);
  axis.setTickLabels(labelled);
  axis.setTickLabelFont(font);
  axis.setTickLabelColor(tone(Tone::muted));
  axis.setTickLabelPadding(4);
  axis.setBasePen(line);
  axis.setTickPen(Qt::NoPen);
  axis.setSubTicks(false);
  axis.grid()->setPen(line);
  axis.grid()->setZeroLinePen(Qt::NoPen);
}

}  // namespace

Axes::Axes() = default;
Axes::~Axes() = default;

void Axes::draw(QImage& image, QSize size, const QFont& font, const std::vector<PlotArea>& areas,
                const TickMarks& times) {
  arrange(size, font, areas, times);
  QCPPainter painter(&image);
  plot_->toPainter(&painter, size.width(), size.height());
}

void Axes::draw(QPainter& painter, QSize size, const QFont& font,
                const std::vector<PlotArea>& areas, const TickMarks& times) {
  arrange(size, font, areas, times);
  paint_as_vectors(*plot_, painter, size);
}

void Axes::arrange(QSize size, const QFont& font, const std::vector<PlotArea>& areas,
                   const TickMarks& times) {
  if (!plot_) {
    plot_ = std::make_unique<QCustomPlot>();
    plot_->setBackground(Qt::NoBrush);
    plot_->axisRect()->setAutoMargins(QCP::msNone);
    plot_->axisRect()->setMargins({});
    plot_->axisRect()->insetLayout()->setMargins({});
    plot_->legend->setVisible(false);
    for (QCPAxis* axis : plot_->axisRect()->axes()) axis->setVisible(false);
  }
  QCPLayoutInset* layout = plot_->axisRect()->insetLayout();
  // The legend is the first element, and stays.
  const auto count = static_cast<int>(areas.size());
  while (layout->elementCount() > count + 1) layout->removeAt(count + 1);
  while (layout->elementCount() < count + 1) {
    auto* added = new QCPAxisRect(plot_.get());
    added->setAutoMargins(QCP::msNone);
    added->setMargins({});
    added->setMinimumSize(1, 1);
    layout->addElement(added, QRectF());
  }
  for (int index = 0; index < count; ++index) {
    const QRectF rect = areas[index].rect;
    // The extra half keeps the layout's rounding from losing a pixel.
    layout->setInsetRect(
        index + 1, {(rect.x() + 0.5) / size.width(), (rect.y() + 0.5) / size.height(),
                    (rect.width() + 0.5) / size.width(), (rect.height() + 0.5) / size.height()});
    auto* axes = static_cast<QCPAxisRect*>(layout->elementAt(index + 1));
    set_up(*axes->axis(QCPAxis::atLeft), areas[index].values, true, font);
    set_up(*axes->axis(QCPAxis::atBottom), times, index + 1 == count, font);
  }
}

}  // namespace wattlab::ui
