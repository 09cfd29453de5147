#pragma once

#include <QIcon>

#include "core/base/files.h"

namespace wattlab::ui {

/// An SVG file that is drawn in the light theme's colours, and shown in those of the current theme.
QIcon themed_drawing(const fs::path& file);
/// One of `resources/icons`.
QIcon icon_named(std::string_view name);
QIcon application_icon();

}  // namespace wattlab::ui
