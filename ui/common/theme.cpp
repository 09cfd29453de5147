#include "ui/common/theme.h"

#include <QApplication>
#include <QFontDatabase>
#include <QPalette>
#include <array>

namespace wattlab::ui {

bool is_dark_theme() { return QApplication::palette().color(QPalette::Base).lightness() < 128; }

QColor tone(Tone which) {
  const bool dark = is_dark_theme();
  const QPalette palette = QApplication::palette();
  switch (which) {
    case Tone::accent:
      return dark ? QColor(0x6CB6FF) : QColor(0x0969DA);
    case Tone::good:
      return dark ? QColor(0x57D0A0) : QColor(0x007A56);
    case Tone::bad:
      return dark ? QColor(0xFF8B7B) : QColor(0xC62E14);
    case Tone::warning:
      return dark ? QColor(0xE8B84A) : QColor(0x9A6700);
    case Tone::muted:
      return blend(palette.color(QPalette::Base), palette.color(QPalette::Text), 0.6);
    case Tone::grid:
      break;
  }
  return blend(palette.color(QPalette::Base), palette.color(QPalette::Text), 0.12);
}

QColor series_colour(int index) {
  // Okabe and Ito's palette, with its yellow and black replaced to show on either background.
  constexpr std::array<QRgb, 8> colours{0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7,
                                        0xE69F00, 0x56B4E9, 0x8C6BD1, 0x7F7F7F};
  const int count = static_cast<int>(colours.size());
  const QColor base(colours[index % count]);
  const QColor colour = index / count % 2 == 0 ? base : base.darker(150);
  return is_dark_theme() ? colour.lighter(130) : colour;
}

QColor blend(const QColor& under, const QColor& over, double opacity) {
  const auto mix = [&](int a, int b) { return qRound(a + (b - a) * opacity); };
  return {mix(under.red(), over.red()), mix(under.green(), over.green()),
          mix(under.blue(), over.blue())};
}

QFont code_font() {
  QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
  font.setStyleHint(QFont::Monospace);
  font.setPointSizeF(QApplication::font().pointSizeF());
  return font;
}

}  // namespace wattlab::ui
