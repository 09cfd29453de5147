#pragma once

#include <QColor>
#include <QPainter>
#include <QString>

namespace wattlab::ui {

/// The shape that tells the nth device from the others where colour does not.
inline QString series_symbol(int index) {
  // One more than there are colours, so that the pairs do not repeat soon.
  const QString shapes = QStringLiteral("●■▲◆▼★✚✖◀");
  return shapes.at(index % shapes.size());
}

/// Figures need no shaping, which is half the cost of drawing them. Other scripts still get it.
inline QFont unshaped(QFont font) {
  font.setStyleStrategy(QFont::PreferNoShaping);
  return font;
}

inline constexpr int symbol_width = 14;

inline void draw_symbol(QPainter& painter, QPointF centre, const QString& symbol,
                        const QColor& colour) {
  painter.setPen(colour);
  painter.drawText(centre - QFontMetricsF(painter.font()).boundingRect(symbol.at(0)).center(),
                   symbol);
}

}  // namespace wattlab::ui
