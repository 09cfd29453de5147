#include "ui/window/focus.h"

#include <QAbstractScrollArea>
#include <QApplication>
#include <QKeyEvent>

#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {
namespace {

QWidget* first_stop(QWidget& pane) {
  QWidget* window = pane.window();
  for (QWidget* at = window->nextInFocusChain(); at != window; at = at->nextInFocusChain()) {
    const bool shown = at == &pane || (pane.isAncestorOf(at) && at->isVisibleTo(&pane));
    if (shown && at->isEnabled() && (at->focusPolicy() & Qt::TabFocus) != 0) return at;
  }
  return nullptr;
}

}  // namespace

void focus_source(KernelPanel& panel) {
  const Panes& panes = panel.panes();
  QWidget& page = *panes.front_beside(panes.page("Text"));
  // A graph's first stop is its search field, which would swallow the window's shortcuts.
  QWidget* view = page.findChild<QAbstractScrollArea*>({}, Qt::FindDirectChildrenOnly);
  if (QWidget* stop = view != nullptr ? view : first_stop(page)) stop->setFocus();
}

void step_focus(std::vector<QWidget*> panes, int places) {
  std::erase_if(panes, [](QWidget* pane) {
    return pane == nullptr || !pane->isVisible() || first_stop(*pane) == nullptr;
  });
  if (panes.empty()) return;
  const QWidget* focused = QApplication::focusWidget();
  const auto here = std::ranges::find_if(
      panes, [&](const QWidget* pane) { return pane == focused || pane->isAncestorOf(focused); });
  const auto count = std::ssize(panes);
  const auto next = here == panes.end() ? 0 : (here - panes.begin() + places + count) % count;
  first_stop(*panes[next])->setFocus(Qt::TabFocusReason);
}

void send_to_focus(QKeySequence::StandardKey key) {
  QWidget* focused = QApplication::focusWidget();
  if (focused == nullptr) return;
  const QKeyCombination keys = QKeySequence(key)[0];
  QKeyEvent press(QEvent::KeyPress, keys.key(), keys.keyboardModifiers());
  QApplication::sendEvent(focused, &press);
}

}  // namespace wattlab::ui
