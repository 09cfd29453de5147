#pragma once

#include <QColor>
#include <array>

namespace wattlab::ui {

/// For plain text, comments, strings, numbers, keywords, types, variables and labels.
std::array<QColor, 8> syntax_colours();

}  // namespace wattlab::ui
