#include "ui/common/theme.h"

#include <QApplication>
#include <QFontDatabase>
#include <QPalette>
#include <array>

#include "ui/common/syntax_colours.h"

namespace wattlab::ui {

bool is_dark_theme() { return QApplication::palette().color(QPalette::Base).lightness() < 128; }

QColor tone(Tone which) {
  const bool dark = is_dark_theme();
  const QPalette palette = QApplication::palette();
  switch (which) {
    case Tone::accent:
      return dark ? QColor(0x74A1F8) : QColor(0x126AE1);
    case Tone::good:
      return dark ? QColor(0x57D8B0) : QColor(0x007059);
    case Tone::bad:
      return dark ? QColor(0xFF7B6B) : QColor(0x8C0200);
    case Tone::warning:
      return dark ? QColor(0xF0CC4A) : QColor(0x8D6900);
    case Tone::muted:
      return blend(palette.color(QPalette::Base), palette.color(QPalette::Text), 0.68);
    case Tone::grid:
      break;
  }
  return blend(palette.color(QPalette::Base), palette.color(QPalette::Text), 0.12);
}

QColor series_colour(int index) {
  // Okabe and Ito's hues, with lightness chosen to keep them apart on each background.
  constexpr std::array<QRgb, 8> on_light{0x006FAE, 0xD86104, 0x009E73, 0xB9669B,
                                         0x745300, 0x293A8C, 0x977AE7, 0x555555};
  constexpr std::array<QRgb, 8> on_dark{0x589EE0, 0xF07A2A, 0x42D59B, 0xE792C5,
                                        0xF0D442, 0xA6DCFF, 0x8778EE, 0x97938E};
  const int count = static_cast<int>(on_light.size());
  const bool dark = is_dark_theme();
  const QColor colour((dark ? on_dark : on_light)[index % count]);
  return index / count % 2 == 0 ? colour : blend(colour, dark ? Qt::white : Qt::black, 0.4);
}

std::array<QColor, 8> syntax_colours() {
  const bool dark = is_dark_theme();
  return {QApplication::palette().color(QPalette::Text),
          tone(Tone::muted),
          QColor(dark ? 0xA6D6A7 : 0x1A8039),
          QColor(dark ? 0xFFB75C : 0xA74709),
          QColor(dark ? 0x81B7F9 : 0x0969DA),
          QColor(dark ? 0xB587FF : 0x5A28A8),
          QColor(dark ? 0x37CED6 : 0x0F5D74),
          QColor(dark ? 0xE36988 : 0x820248)};
}

QColor blend(const QColor& under, const QColor& over, double opacity) {
  const auto mix = [&](int a, int b) { return qRound(a + (b - a) * opacity); };
  return {mix(under.red(), over.red()), mix(under.green(), over.green()),
          mix(under.blue(), over.blue())};
}

QFont scaled_font(double scale, QFont::Weight weight) {
  QFont font = QApplication::font();
  font.setPointSizeF(font.pointSizeF() * scale);
  font.setWeight(weight);
  return font;
}

QFont code_font() {
  QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
  font.setStyleHint(QFont::Monospace);
  font.setPointSizeF(QApplication::font().pointSizeF());
  return font;
}

}  // namespace wattlab::ui
