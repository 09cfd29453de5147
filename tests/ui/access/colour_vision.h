#pragma once

#include <QColor>

namespace wattlab::testing {

/// As WCAG 2 defines it: from 1 to 21.
double contrast_ratio(const QColor& a, const QColor& b);
/// The least distance in CIELAB over full colour vision, protanopia, deuteranopia and tritanopia.
/// About 2 is just noticeable.
double least_difference(const QColor& a, const QColor& b);

}  // namespace wattlab::testing
