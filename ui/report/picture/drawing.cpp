#include "ui/report/picture/drawing.h"

#include <QBuffer>
#include <QGuiApplication>
#include <QPainter>
#include <QRegularExpression>
#include <QScreen>
#include <QSvgGenerator>
#include <QWidget>
#include <cmath>

#include "core/base/text.h"

namespace wattlab::ui {
namespace {

QString without_controls(QString text) {
  for (QChar& letter : text) {
    const char16_t code = letter.unicode();
    if ((code < ' ' && code != '\n' && code != '\t') || code >= 0xFFFE) letter = u'\uFFFD';
  }
  return text;
}

/// Qt opens a group for each change of the painter's state, whether or not it then draws, and
/// names a font that the reader's machine may lack.
QString tidy(QString body) {
  static const QRegularExpression empty_group(R"(<g [^>]*>\s*</g>\s*)");
  static const QRegularExpression family(R"x((<(?:g|text) [^>]*font-family="[^"]*))x");
  return body.remove(empty_group).replace(family, R"(\1, DejaVu Sans, Verdana, sans-serif)");
}

}  // namespace

Drawing drawing_of(QWidget& widget) {
  return {widget.accessibleName(), widget.size(),
          [&widget](QPainter& painter) { widget.render(&painter); }};
}

QImage to_image(const Drawing& drawing) {
  constexpr double most_pixels = 40e6;
  const QSizeF size = drawing.size.expandedTo({1, 1});
  const double scale = std::min(2.0, std::sqrt(most_pixels / (size.width() * size.height())));
  QImage image((size * scale).toSize().expandedTo({1, 1}), QImage::Format_RGB32);
  image.fill(Qt::white);
  image.setDevicePixelRatio(std::max(scale, 1.0));
  QPainter painter(&image);
  if (scale < 1) painter.scale(scale, scale);
  drawing.paint(painter);
  painter.end();
  image.setDevicePixelRatio(1);
  return image;
}

QString to_svg(const Drawing& drawing) {
  QBuffer buffer;
  QSvgGenerator generator;
  generator.setOutputDevice(&buffer);
  generator.setSize(drawing.size);
  generator.setResolution(qRound(QGuiApplication::primaryScreen()->logicalDotsPerInch()));
  QPainter painter(&generator);
  drawing.paint(painter);
  painter.end();

  // Qt's own opening gives the size in millimetres, and does not escape the title.
  const QString whole = QString::fromUtf8(buffer.data());
  return QStringLiteral(
             "<svg xmlns=\"http://www.w3.org/2000/svg\" "
             "xmlns:xlink=\"http://www.w3.org/1999/xlink\" role=\"img\" width=\"%1\" height=\"%2\" "
             "viewBox=\"0 0 %1 %2\">\n<title>%3</title>\n")
             .arg(QString::number(drawing.size.width()), QString::number(drawing.size.height()),
                  escape_markup(drawing.title)) +
         tidy(without_controls(whole.mid(whole.indexOf("<defs>"))));
}

Status save_drawing(const Drawing& drawing, const fs::path& path) {
  if (!to_lower(path.string()).ends_with(".svg")) return save_png(to_image(drawing), path);
  return write_file(path, to_svg(drawing).toStdString());
}

Status save_png(const QImage& image, const fs::path& path) {
  QBuffer png;
  if (!image.save(&png, "PNG")) return fail(Location{path}, "cannot draw the picture");
  return write_file(path, std::string_view(png.data().constData(), png.data().size()));
}

QString escape_markup(const QString& text) { return without_controls(text).toHtmlEscaped(); }

}  // namespace wattlab::ui
