#pragma once

#include "ui/report/picture/drawing.h"

namespace wattlab::ui {

/// Gives a chart a context menu that copies it and saves it as PNG or SVG, and lets Tab reach it,
/// so that the Menu key, Shift+F10 and the Copy key work too. Without `draw`, the picture is the
/// widget as it paints itself. A drawing with no size means that there is nothing to save.
void offer_picture(QWidget* chart, std::function<Drawing()> draw = {});

/// Asks where to save, and before overwriting. The path ends in `extension`, such as ".png".
/// Empty if the user backs out, or was told that the file may not be written.
std::optional<fs::path> ask_where_to_save(QWidget* parent, const QString& title,
                                          const QString& name, const QString& extension);

}  // namespace wattlab::ui
