#include "ui/workbench/picture.h"

#include <QPainter>
#include <algorithm>
#include <array>
#include <cmath>

#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

constexpr std::int64_t longest_side = 16384;

int level(double share) {
  return std::isnan(share) ? 0 : qRound(255 * std::clamp(share, 0.0, 1.0));
}

/// Black through purple and orange to pale yellow, rising steadily in lightness.
QRgb ramp(double share) {
  constexpr std::array<QRgb, 5> stops{0x000004, 0x51127C, 0xB73779, 0xFC8961, 0xFCFDBF};
  const double place = level(share) / 255.0 * (stops.size() - 1);
  const auto low = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  return blend(stops[low], stops[low + 1], place - static_cast<double>(low)).rgb();
}

}  // namespace

bool can_draw(const Shape& shape) {
  const bool planes = shape.size() == 2 || (shape.size() == 3 && (shape[2] == 3 || shape[2] == 4));
  return planes && std::min(shape[0], shape[1]) > 0 && std::max(shape[0], shape[1]) <= longest_side;
}

QImage draw_tensor(const Tensor& tensor, lab::View view) {
  const Shape& shape = tensor.shape();
  if (!can_draw(shape)) return {};
  const std::size_t channels = shape.size() == 2 ? 1 : shape[2];
  const bool density = view == lab::View::density;
  const bool counted = density && channels == 4;
  const auto value = [&](std::size_t index) { return to_double(tensor.at(index)); };

  double low = 0;
  double high = 0;
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    const double element = value(i);
    if (!std::isfinite(element) || (channels == 4 && (i % 4 == 3) != counted)) continue;
    low = std::min(low, element);
    high = std::max(high, element);
  }
  if (tensor.type() == ElementType::u8 && channels > 1 && !counted) high = 255;

  const auto pixel = [&](std::size_t at) -> QRgb {
    if (channels == 1) {
      return ramp(density ? std::log1p(value(at)) / std::log1p(high)
                          : (value(at) - low) / (high - low));
    }
    double scale = 1 / high;
    if (counted) {
      // The sums give the hue, and the logarithm of the count the brightness.
      constexpr double gamma = 1.4;
      const double brightness = std::pow(std::log1p(value(at + 3)) / std::log1p(high), 1 / gamma);
      scale = brightness / std::max({value(at), value(at + 1), value(at + 2)});
    }
    return qRgb(level(value(at) * scale), level(value(at + 1) * scale),
                level(value(at + 2) * scale));
  };
  QImage image(static_cast<int>(shape[1]), static_cast<int>(shape[0]), QImage::Format_RGB32);
  for (int y = 0; y < image.height(); ++y) {
    auto* row = reinterpret_cast<QRgb*>(image.scanLine(y));
    for (int x = 0; x < image.width(); ++x) row[x] = pixel((y * shape[1] + x) * channels);
  }
  return image;
}

void PictureView::set_image(QImage image) {
  image_ = std::move(image);
  update();
}

void PictureView::paintEvent(QPaintEvent* /*event*/) {
  if (image_.isNull()) return;
  QRect target({}, image_.size().scaled(size(), Qt::KeepAspectRatio));
  target.moveCenter(rect().center());
  QPainter painter(this);
  painter.setRenderHint(QPainter::SmoothPixmapTransform, target.width() < 3 * image_.width());
  painter.drawImage(target, image_);
}

}  // namespace wattlab::ui
