#pragma once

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

}  // namespace wattlab::ui
