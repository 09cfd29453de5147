#include "ui/window/appearance.h"

#include <QApplication>
#include <QPalette>
#include <QToolTip>
#include <algorithm>
#include <array>

#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

constexpr std::array<std::string_view, 3> theme_names{"light", "dark", "system"};
constexpr const char* theme_property = "theme";

QPalette palette_of(Theme theme) {
  // With no colour set, Qt falls back on the desktop's, and follows it.
  if (theme == Theme::system) return {};
  const bool dark = theme == Theme::dark;
  const QColor window(dark ? 0x2B2D31 : 0xF3F4F6);
  const QColor base(dark ? 0x1E1F22 : 0xFFFFFF);
  const QColor text(dark ? 0xE3E5E8 : 0x1F2328);
  QPalette palette(window, window);
  palette.setColor(QPalette::Base, base);
  palette.setColor(QPalette::AlternateBase, blend(base, text, 0.04));
  palette.setColor(QPalette::Highlight, QColor(dark ? 0x2F6FB8 : 0x0969DA));
  palette.setColor(QPalette::HighlightedText, Qt::white);
  palette.setColor(QPalette::PlaceholderText, blend(base, text, 0.62));
  palette.setColor(QPalette::Link, QColor(dark ? 0x81B7F9 : 0x0969DA));
  palette.setColor(QPalette::ToolTipBase, base);
  for (const auto role :
       {QPalette::Text, QPalette::WindowText, QPalette::ButtonText, QPalette::ToolTipText}) {
    palette.setColor(role, text);
    palette.setColor(QPalette::Disabled, role, blend(window, text, 0.4));
  }
  return palette;
}

}  // namespace

void apply_theme(Theme theme) {
  qApp->setProperty(theme_property, static_cast<int>(theme));
  QApplication::setPalette(palette_of(theme));
  QToolTip::setPalette(QApplication::palette());
}

Theme current_theme() {
  const QVariant chosen = qApp->property(theme_property);
  return chosen.isValid() ? static_cast<Theme>(chosen.toInt()) : Theme::system;
}

std::string_view theme_name(Theme theme) { return theme_names.at(static_cast<std::size_t>(theme)); }

std::optional<Theme> parse_theme(std::string_view name) {
  const auto* found = std::ranges::find(theme_names, name);
  if (found == theme_names.end()) return std::nullopt;
  return static_cast<Theme>(found - theme_names.begin());
}

}  // namespace wattlab::ui
