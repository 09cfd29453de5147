#pragma once

#include <QKeySequence>
#include <vector>

class QWidget;

namespace wattlab::ui {

class KernelPanel;

/// Gives the focus to the editor, or to whatever is shown in its place.
void focus_source(KernelPanel& panel);
/// Moves the focus that many places on among those of `panes` that are shown, going round.
void step_focus(std::vector<QWidget*> panes, int places);
/// Types the key into the widget that has the focus.
void send_to_focus(QKeySequence::StandardKey key);

}  // namespace wattlab::ui
