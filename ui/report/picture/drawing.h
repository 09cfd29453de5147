#pragma once

#include <QImage>
#include <QString>
#include <functional>
#include <optional>

#include "core/base/files.h"

class QPainter;
class QWidget;

namespace wattlab::ui {

/// A picture that can be painted on any device, as pixels or as vectors.
struct Drawing {
  /// What it shows, for those who cannot see it.
  QString title;
  QSize size;
  /// Fills the rectangle of that size at the origin. Qt's SVG ignores clipping.
  std::function<void(QPainter&)> paint;
};

/// The widget as it is now.
Drawing drawing_of(QWidget& widget);

/// With two pixels to each of the drawing's, unless that would be huge.
QImage to_image(const Drawing& drawing);
/// An `<svg>` element, which is both a whole file and a part of an HTML page.
QString to_svg(const Drawing& drawing);
/// As PNG or SVG, by the extension. The file is replaced whole or not at all.
Status save_drawing(const Drawing& drawing, const fs::path& path);
Status save_png(const QImage& image, const fs::path& path);

/// Text for an XML or HTML element or attribute, without the characters that XML forbids.
QString escape_markup(const QString& text);

}  // namespace wattlab::ui
