#include "ui/window/help.h"

#include <QApplication>
#include <QBoxLayout>
#include <QDialog>
#include <QDialogButtonBox>
#include <QHeaderView>
#include <QListWidget>
#include <QMainWindow>
#include <QMenuBar>
#include <QMessageBox>
#include <QTextBrowser>
#include <QTextTable>
#include <QTreeWidget>

#include "core/base/source.h"
#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

constexpr const char* first_page = "window.md";
constexpr const char* safety_note =
    "A kernel is native code. It runs with your rights, and can do whatever a program that you "
    "start can do.\n\nThe runner process keeps a crash or an endless loop away from the window. It "
    "is no defence against malice, so run only kernels and experiments that you trust.";

/// Where it is installed, or else beside the resources in the source tree.
std::optional<fs::path> manual_folder() {
  std::error_code error;
  const fs::path installed = resource_folder().parent_path() / "doc" / "wattlab";
  const fs::path in_tree = fs::weakly_canonical(resource_folder(), error).parent_path() / "docs";
  for (const fs::path& folder : {installed, installed / "docs", in_tree}) {
    if (fs::exists(folder / first_page, error)) return folder;
  }
  return std::nullopt;
}

/// Draws tables quietly, and shrinks screenshots to the width of the page.
class ManualPage : public QTextBrowser {
 protected:
  void doSetSource(const QUrl& name, QTextDocument::ResourceType type) override {
    QTextBrowser::doSetSource(name, type);
    for (QTextFrame* frame : document()->rootFrame()->childFrames()) {
      auto* table = qobject_cast<QTextTable*>(frame);
      if (table == nullptr) continue;
      QTextTableFormat format = table->format();
      format.setBorderCollapse(true);
      format.setBorderStyle(QTextFrameFormat::BorderStyle_Solid);
      format.setBorderBrush(tone(Tone::grid));
      format.setCellPadding(5);
      format.setTopMargin(8);
      table->setFormat(format);
    }
  }

  QVariant loadResource(int type, const QUrl& name) override {
    QVariant resource = QTextBrowser::loadResource(type, name);
    if (type != QTextDocument::ImageResource) return resource;
    QImage picture = QImage::fromData(resource.toByteArray());
    constexpr double widest = 640;
    picture.setDevicePixelRatio(std::max(1.0, picture.width() / widest));
    return picture;
  }
};

void show_dialog(QWidget* parent, const QString& title, QLayout* contents, QSize size) {
  auto* dialog = new QDialog(parent);
  dialog->setWindowTitle(title);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
  QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  auto* column = new QVBoxLayout(dialog);
  column->addLayout(contents);
  column->addWidget(buttons);
  dialog->resize(size);
  dialog->show();
}

void show_note(QWidget* parent, const QString& title, const QString& text) {
  auto* box = new QMessageBox(QMessageBox::Information, title, text, QMessageBox::Ok, parent);
  box->setTextFormat(Qt::PlainText);
  box->setAttribute(Qt::WA_DeleteOnClose);
  box->open();
}

void list_keys(const QMenu& menu, QTreeWidgetItem* group, const QString& prefix = {}) {
  for (const QAction* action : menu.actions()) {
    const QString text = prefix + action->iconText().remove("…");
    if (action->menu() != nullptr) list_keys(*action->menu(), group, text + ": ");
    QStringList keys;
    for (const QKeySequence& key : action->shortcuts()) {
      keys << key.toString(QKeySequence::NativeText);
    }
    if (!keys.isEmpty()) new QTreeWidgetItem(group, {text, keys.join(",  ")});
  }
}

}  // namespace

void show_manual(QWidget* parent) {
  const std::optional<fs::path> folder = manual_folder();
  if (!folder) {
    return show_note(
        parent, "Manual",
        "The manual is not installed here. It is the docs folder of Wattlab's source.");
  }
  auto* pages = new QListWidget;
  pages->setAccessibleName("Pages");
  pages->setSortingEnabled(true);
  pages->setWordWrap(true);
  pages->setSpacing(2);
  pages->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  auto* page = new ManualPage;
  page->setAccessibleName("Manual");
  page->setOpenExternalLinks(true);
  page->document()->setDocumentMargin(16);
  QObject::connect(pages, &QListWidget::currentItemChanged, page, [page](QListWidgetItem* item) {
    if (item != nullptr) page->setSource(item->data(Qt::UserRole).toUrl());
  });
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(*folder, error)) {
    if (file.path().extension() != ".md") continue;
    const QString text = to_qt(read_source(file.path()).value_or(Source{}).text);
    auto* item = new QListWidgetItem(text.section('\n', 0, 0).remove('#').trimmed());
    item->setData(Qt::UserRole, QUrl::fromLocalFile(to_qt(file.path().string())));
    pages->addItem(item);
    if (file.path().filename() == first_page) pages->setCurrentItem(item);
  }
  auto* row = new QHBoxLayout;
  row->addWidget(pages, 1);
  row->addWidget(page, 4);
  show_dialog(parent, "Wattlab manual", row, {980, 640});
}

void show_shortcuts(QMainWindow* window) {
  auto* tree = new QTreeWidget;
  tree->setAccessibleName("Shortcuts");
  tree->setHeaderLabels({"Action", "Keys"});
  tree->setRootIsDecorated(false);
  tree->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  const auto add_group = [tree](const QString& title) {
    auto* group = new QTreeWidgetItem(tree, {title});
    QFont bold = tree->font();
    bold.setBold(true);
    group->setFont(0, bold);
    return group;
  };
  QTreeWidgetItem* around = add_group("Outside the menus");
  new QTreeWidgetItem(around, {"Leave the editor", "Esc, then Tab"});
  new QTreeWidgetItem(around, {"Change a cell of the arguments", "F2"});
  new QTreeWidgetItem(around, {"Open a menu", "Alt and its letter"});
  new QTreeWidgetItem(around, {"Run the tests of a Lua kernel", "Ctrl+T"});
  for (const QAction* title : window->menuBar()->actions()) {
    QTreeWidgetItem* group = add_group(title->iconText());
    list_keys(*title->menu(), group);
    group->setHidden(group->childCount() == 0);
  }
  tree->expandAll();
  auto* row = new QHBoxLayout;
  row->addWidget(tree);
  show_dialog(window, "Shortcuts", row, {560, 620});
}

void show_safety_note(QWidget* parent) { show_note(parent, "What a kernel can do", safety_note); }

void show_about(QWidget* parent) {
  show_note(parent, "About Wattlab",
            "Wattlab " + QApplication::applicationVersion() +
                "\n\nIs this kernel right, how fast is it, and what does it cost in joules?\n\n"
                "Free software under the GNU GPL, version 3.");
}

}  // namespace wattlab::ui
