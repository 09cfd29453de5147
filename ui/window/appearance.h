#pragma once

#include <QIcon>
#include <optional>
#include <string_view>

namespace wattlab::ui {

enum class Theme { light, dark, system };

/// Takes effect at once, in every window.
void apply_theme(Theme theme);
Theme current_theme();
/// "light", "dark" or "system".
std::string_view theme_name(Theme theme);
std::optional<Theme> parse_theme(std::string_view name);

QIcon run_icon();
QIcon stop_icon();
QIcon application_icon();

}  // namespace wattlab::ui
