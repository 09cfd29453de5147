#include "ui/window/documents_tab.h"

#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QPushButton>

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

DocumentsTab::DocumentsTab(const QString& title, const QString& languages)
    : chooser_(new QComboBox), buttons_(new QWidget) {
  setObjectName(title);
  chooser_->setObjectName("documents");
  chooser_->setAccessibleName(title + " documents");
  chooser_->setToolTip("The open documents (Ctrl+Tab)");
  chooser_->setPlaceholderText("No document");
  chooser_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  chooser_->setMinimumContentsLength(22);
  new QHBoxLayout(buttons_);

  auto* empty = new QWidget;
  auto* column = new QVBoxLayout(empty);
  column->addStretch();
  column->addWidget(
      make_hint(QString("No %1 document is open. Start one here, or drop a file on the window.")
                    .arg(languages)));
  column->addWidget(buttons_, 0, Qt::AlignHCenter);
  column->addStretch();
  addWidget(empty);

  connect(chooser_, &QComboBox::activated, this, [this](int index) { select(*panels_.at(index)); });
}

void DocumentsTab::offer(const QString& label, QAction* action) {
  auto* button = new QPushButton(label);
  connect(button, &QPushButton::clicked, action, &QAction::trigger);
  buttons_->layout()->addWidget(button);
}

KernelPanel* DocumentsTab::current() const { return qobject_cast<KernelPanel*>(currentWidget()); }

void DocumentsTab::add(KernelPanel* panel) {
  used_ = true;
  addWidget(panels_.emplace_back(panel));
  chooser_->addItem({});
  connect(&panel->document(), &KernelDocument::state_changed, this, &DocumentsTab::refresh);
  current() == nullptr ? select(*panel) : refresh();
}

void DocumentsTab::select(KernelPanel& panel) {
  setCurrentWidget(&panel);
  refresh();
  emit current_changed();
}

void DocumentsTab::step(int places) {
  const auto count = std::ssize(panels_);
  if (count > 0) select(*panels_[(chooser_->currentIndex() + places + count) % count]);
}

void DocumentsTab::remove(KernelPanel& panel) {
  const auto place = std::ranges::find(panels_, &panel);
  if (current() == &panel) step(place + 1 == panels_.end() ? -1 : 1);
  chooser_->removeItem(static_cast<int>(place - panels_.begin()));
  panels_.erase(place);
  removeWidget(&panel);
  panel.close();
  panel.deleteLater();
  refresh();
  emit current_changed();
}

void DocumentsTab::refresh() {
  std::vector<fs::path> paths(panels_.size());
  std::ranges::transform(panels_, paths.begin(),
                         [](auto* panel) { return panel->document().path(); });
  for (int i = 0; i < chooser_->count(); ++i) {
    const QString mark = panels_[i]->document().modified() ? " •" : "";
    chooser_->setItemText(i, distinct_name(paths, i) + mark);
    chooser_->setItemData(i, plain_tooltip(to_qt(paths[i].string())), Qt::ToolTipRole);
    if (panels_[i] == current()) chooser_->setCurrentIndex(i);
  }
}

}  // namespace wattlab::ui
