#include "ui/window/appearance.h"

#include <QApplication>
#include <QPainter>
#include <QPalette>

#include "core/base/files.h"
#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

QIcon shape_icon(const QPolygonF& outline, const QColor& colour) {
  QPixmap picture(64, 64);
  picture.fill(Qt::transparent);
  QPainter painter(&picture);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(QPen(colour, 6, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
  painter.setBrush(colour);
  painter.drawPolygon(outline);
  painter.end();
  return picture;
}

}  // namespace

void apply_theme(Theme theme) {
  const bool dark = theme == Theme::dark;
  const QColor window(dark ? 0x2B2D31 : 0xF3F4F6);
  const QColor base(dark ? 0x1E1F22 : 0xFFFFFF);
  const QColor text(dark ? 0xE3E5E8 : 0x1F2328);
  QPalette palette(window, window);
  palette.setColor(QPalette::Base, base);
  palette.setColor(QPalette::AlternateBase, blend(base, text, 0.04));
  palette.setColor(QPalette::Highlight, QColor(dark ? 0x2F6FB8 : 0x0969DA));
  palette.setColor(QPalette::HighlightedText, Qt::white);
  palette.setColor(QPalette::PlaceholderText, blend(base, text, 0.5));
  for (const auto role : {QPalette::Text, QPalette::WindowText, QPalette::ButtonText}) {
    palette.setColor(role, text);
    palette.setColor(QPalette::Disabled, role, blend(window, text, 0.4));
  }
  QApplication::setPalette(palette);
}

QIcon run_icon() { return shape_icon({{{16, 10}, {54, 32}, {16, 54}}}, QColor(0x1F9D6B)); }
QIcon stop_icon() { return shape_icon(QRectF(14, 14, 36, 36), QColor(0xD9482B)); }
QIcon application_icon() { return QIcon(to_qt((resource_folder() / "wattlab.svg").string())); }

}  // namespace wattlab::ui
