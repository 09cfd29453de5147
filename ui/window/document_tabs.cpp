#include "ui/window/document_tabs.h"

#include <QAction>
#include <QBoxLayout>
#include <QPushButton>
#include <QTabBar>
#include <QTabWidget>

#include "ui/common/widgets.h"
#include "ui/workbench/kernel_document.h"
#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {
namespace {

/// The file's name, with its folder or a number where another document has the same.
QString distinct_name(const std::vector<fs::path>& paths, std::size_t index) {
  const fs::path& path = paths[index];
  const bool namesake = std::ranges::any_of(paths, [&](const fs::path& other) {
    return other != path && other.filename() == path.filename();
  });
  const fs::path name =
      namesake ? path.parent_path().filename() / path.filename() : path.filename();
  const auto before = std::ranges::count(std::span(paths).first(index), path);
  return to_qt(name.string()) + (before > 0 ? QString(" (%1)").arg(before + 1) : QString());
}

}  // namespace

DocumentTabs::DocumentTabs(const QString& title) : tabs_(new QTabWidget), buttons_(new QWidget) {
  setObjectName(title);
  tabs_->setObjectName("documents");
  tabs_->tabBar()->setAccessibleName(title + " documents");
  tabs_->setDocumentMode(true);
  tabs_->setTabBarAutoHide(true);
  // Otherwise Tab would stop at the bar even while it is hidden.
  tabs_->setFocusProxy(nullptr);
  tabs_->setFocusPolicy(Qt::NoFocus);
  tabs_->setTabsClosable(true);
  tabs_->setMovable(true);
  new QHBoxLayout(buttons_);

  auto* empty = new QWidget;
  auto* column = new QVBoxLayout(empty);
  column->addStretch();
  column->addWidget(make_hint(
      QString("No %1 document is open. Start one here, or drop a file on the window.").arg(title)));
  column->addWidget(buttons_, 0, Qt::AlignHCenter);
  column->addStretch();
  addWidget(empty);
  addWidget(tabs_);

  connect(tabs_, &QTabWidget::currentChanged, this, [this] {
    setCurrentIndex(tabs_->count() > 0 ? 1 : 0);
    emit current_changed();
  });
  connect(tabs_, &QTabWidget::tabCloseRequested, this,
          [this](int index) { emit close_requested(panels().at(index)); });
}

void DocumentTabs::offer(const QString& label, QAction* action) {
  auto* button = new QPushButton(label);
  connect(button, &QPushButton::clicked, action, &QAction::trigger);
  buttons_->layout()->addWidget(button);
}

KernelPanel* DocumentTabs::current() const {
  return qobject_cast<KernelPanel*>(tabs_->currentWidget());
}

std::vector<KernelPanel*> DocumentTabs::panels() const {
  std::vector<KernelPanel*> all(tabs_->count());
  for (int i = 0; i < tabs_->count(); ++i) all[i] = qobject_cast<KernelPanel*>(tabs_->widget(i));
  return all;
}

void DocumentTabs::add(KernelPanel* panel) {
  used_ = true;
  const int index = tabs_->addTab(panel, {});
  for (const auto side : {QTabBar::LeftSide, QTabBar::RightSide}) {
    if (QWidget* close = tabs_->tabBar()->tabButton(index, side)) close->setAccessibleName("Close");
  }
  connect(&panel->document(), &KernelDocument::state_changed, this, &DocumentTabs::refresh);
  refresh();
}

void DocumentTabs::select(KernelPanel& panel) { tabs_->setCurrentWidget(&panel); }

void DocumentTabs::step(int places) {
  const int count = tabs_->count();
  if (count > 0) tabs_->setCurrentIndex((tabs_->currentIndex() + places + count) % count);
}

void DocumentTabs::remove(KernelPanel& panel) {
  tabs_->removeTab(tabs_->indexOf(&panel));
  panel.close();
  panel.deleteLater();
  refresh();
}

void DocumentTabs::refresh() {
  const std::vector<KernelPanel*> all = panels();
  std::vector<fs::path> paths(all.size());
  std::ranges::transform(all, paths.begin(), [](auto* panel) { return panel->document().path(); });
  for (int i = 0; i < tabs_->count(); ++i) {
    const QString mark = all[i]->document().modified() ? " •" : "";
    const QString text = distinct_name(paths, i).replace('&', "&&") + mark;
    // Setting even the same text scrolls the bar.
    if (text != tabs_->tabText(i)) tabs_->setTabText(i, text);
    tabs_->setTabToolTip(i, plain_tooltip(to_qt(paths[i].string())));
  }
}

}  // namespace wattlab::ui
