#include "ui/data/image_view.h"

#include <QPainter>
#include <cmath>

#include "ui/common/theme.h"
#include "ui/data/colouring.h"

namespace wattlab::ui {
namespace {

constexpr int bar_width = 12;
constexpr int gap = 5;

}  // namespace

ImageView::ImageView() : ZoomCanvas("Image", "Wheel or + − to zoom, drag to pan, 0 to see all") {
  setObjectName("picture");
}

QStringList ImageView::bar_labels() const {
  const Extent& extent = layers().front().extent();
  if (is_rgb() || !extent.has_finite()) return {};
  const ColourScale colours(layers().front(), logarithmic_);
  const double step = colours.value_at(0.51) - colours.value_at(0.5);
  const double middle = std::abs(colours.value_at(0.5)) < step / 10 ? 0 : colours.value_at(0.5);
  const QString sign = colours.ignores_sign() ? "±" : "";
  return {sign + value_text(colours.value_at(1), step), sign + value_text(middle, step),
          value_text(colours.value_at(0), step)};
}

std::vector<ImageView::Swatch> ImageView::swatches() const {
  Extent all;
  for (const Pyramid& layer : layers()) all.add(layer.extent());
  std::vector<Swatch> shown;
  if (all.nan) shown.push_back({nan_colour, "NaN"});
  if (all.plus_infinity) shown.push_back({plus_infinity_colour, "+∞"});
  if (all.minus_infinity) shown.push_back({minus_infinity_colour, "−∞"});
  return shown;
}

QRect ImageView::plot() const {
  QStringList labels = bar_labels();
  for (const Swatch& swatch : swatches()) labels << swatch.label;
  int right = 0;
  for (const QString& label : labels) {
    right = std::max(right, 3 * gap + bar_width + fontMetrics().horizontalAdvance(label));
  }
  const int left = fontMetrics().horizontalAdvance(QString::number(slice().height())) + gap;
  const QRect area = free_area().adjusted(left, 0, -right, 0);
  return {area.topLeft(), area.size().expandedTo({1, 1})};
}

QSizeF ImageView::fitted_scale() const {
  // Elements are square, unless that would leave a strip too thin to see.
  constexpr double least_side = 48;
  const QSizeF filling = ZoomCanvas::fitted_scale();
  const double square = std::min(filling.width(), filling.height());
  const QSizeF least(least_side / static_cast<double>(slice().width()),
                     least_side / static_cast<double>(slice().height()));
  return QSizeF(square, square).expandedTo(least).boundedTo(filling);
}

// A photograph looks harsh where each pixel is an extreme, so it is drawn finer and smoothed.
double ImageView::cells_per_pixel() const {
  return is_rgb() ? std::max(devicePixelRatioF(), 2.0) : devicePixelRatioF();
}

ZoomCanvas::Renderer ImageView::renderer() const {
  return [logarithmic = logarithmic_](const Layers& all, const Region& region,
                                      const std::stop_token& stop) {
    return RegionFrame{region, colour_region(all, region, logarithmic, stop)};
  };
}

QString ImageView::describe(std::size_t position) const {
  if (!is_rgb()) return ZoomCanvas::describe(position);
  QStringList channels;
  for (const Pyramid& layer : layers()) {
    channels << to_qt(layer.slice().values().text(layer.slice().index_at(position)));
  }
  return place_text(slice().values(), slice().index_at(position)) + "… = " + channels.join(", ");
}

void ImageView::draw_picture(QPainter& painter, const RegionFrame& picture) const {
  const QRectF whole = area_of(picture.region);
  const QRectF target = whole.intersected(plot());
  if (picture.image.isNull() || target.isEmpty()) return;
  const double across = picture.image.width() / whole.width();
  const double down = picture.image.height() / whole.height();
  const QRectF source((target.left() - whole.left()) * across, (target.top() - whole.top()) * down,
                      target.width() * across, target.height() * down);
  painter.setRenderHint(QPainter::SmoothPixmapTransform, is_rgb() && across > 1.0 / 3);
  painter.drawImage(target, picture.image, source);
}

void ImageView::draw_frame(QPainter& painter) const {
  if (!is_sharp()) draw_picture(painter, overview());
  draw_picture(painter, frame());
  label_columns(painter);
  label_rows(painter);
  draw_key(painter);
  painter.setClipRect(plot().adjusted(-2, -2, 2, 2));
  ring_marked(painter);
}

void ImageView::label_rows(QPainter& painter) const {
  const QRectF area = filled_area();
  const int line = fontMetrics().height();
  const Extent range{to_elements(area.topLeft()).y() - 0.51,
                     to_elements(area.bottomLeft()).y() - 0.5};
  painter.setPen(tone(Tone::muted));
  for (const Tick& tick : ticks_within(range, qRound(area.height()) / (2 * line), 1)) {
    const double y = to_pixels({0, tick.value + 0.5}).y();
    painter.drawLine(QPointF(area.left() - 3, y), QPointF(area.left() - 1, y));
    painter.drawText(QRectF(0, y - line / 2.0, area.left() - gap, line), Qt::AlignRight,
                     tick.label);
  }
}

void ImageView::draw_key(QPainter& painter) const {
  const int line = fontMetrics().height();
  QRect bar(qRound(filled_area().right()) + 2 * gap, plot().top(), bar_width, plot().height());
  const auto write = [&](int top, const QString& text) {
    painter.drawText(bar.right() + gap, top + fontMetrics().ascent(), text);
  };
  painter.setPen(tone(Tone::muted));
  for (const Swatch& swatch : swatches()) {
    const int top = bar.bottom() - line + 1;
    painter.fillRect(bar.left(), top + 3, bar_width, line - 4, QColor(swatch.colour));
    write(top, swatch.label);
    bar.setBottom(top - 1);
  }
  const QStringList labels = bar_labels();
  if (labels.empty() || bar.height() < 2 * line) return;
  QImage colours(1, 256, QImage::Format_RGB32);
  for (int y = 0; y < colours.height(); ++y) colours.setPixel(0, y, ramp(1 - y / 255.0));
  painter.drawImage(bar, colours);
  write(bar.top(), labels[0]);
  if (bar.height() >= 3 * line) write(bar.center().y() - line / 2, labels[1]);
  write(bar.bottom() - line + 1, labels[2]);
}

}  // namespace wattlab::ui
