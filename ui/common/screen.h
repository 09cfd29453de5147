#pragma once

#include <QApplication>
#include <QFontMetrics>
#include <QScreen>

namespace wattlab::ui {

/// Such as 1080 pixels at double density. A picture that is drawn with no display has any size.
inline bool is_screen_short() {
  constexpr int least_lines = 42;
  return QApplication::platformName() != "offscreen" &&
         QApplication::primaryScreen()->availableSize().height() <
             least_lines * QFontMetrics(QApplication::font()).height();
}

}  // namespace wattlab::ui
