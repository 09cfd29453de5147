// The main window's menus and tool bar.

#include <QApplication>
#include <QComboBox>
#include <QMenuBar>
#include <QMessageBox>
#include <QTabWidget>
#include <QToolBar>
#include <QToolButton>

#include "ui/common/widgets.h"
#include "ui/window/appearance.h"
#include "ui/window/examples.h"
#include "ui/window/file_dialogs.h"
#include "ui/window/main_window.h"

namespace wattlab::ui {

QAction* MainWindow::add_panel_action(QMenu* menu, const QString& text, const QKeySequence& keys,
                                      std::function<void(KernelPanel&)> act) {
  return panel_actions_.emplace_back(
      menu->addAction(text, keys, this, [this, act = std::move(act)] {
        if (KernelPanel* panel = current_panel()) act(*panel);
      }));
}

void MainWindow::add_file_menu() {
  QMenu* menu = menuBar()->addMenu("&File");
  open_ = menu->addAction("&Open…", QKeySequence::Open, this,
                          [this] { open_or_explain(ask_for_file(this)); });
  open_->setIconText("Open");
  menu->addAction("Open &model folder…", this,
                  [this] { open_or_explain(ask_for_model_folder(this)); });
  examples_ = menu->addMenu("&Examples");
  connect(examples_, &QMenu::aboutToShow, this, &MainWindow::fill_examples_menu);
  menu->addSeparator();
  save_ = add_panel_action(menu, "&Save", QKeySequence::Save, save);
  add_panel_action(menu, "Save source &as…", QKeySequence::SaveAs, save_source_as);
  add_panel_action(menu, "Save e&xperiment as…", {}, save_experiment_as);
  screenshot_ = menu->addAction("Save s&creenshot…", QKeySequence("Ctrl+Shift+P"), this, [this] {
    if (const auto path = ask_where_to_save(this, "Save a screenshot", "wattlab.png")) {
      succeeded(save_screenshot(*path), this, "The screenshot was not saved.");
    }
  });
  screenshot_->setIconText("Screenshot");
  menu->addSeparator();
  menu->addAction("&Quit", QKeySequence("Ctrl+Q"), this, &QWidget::close);
}

void MainWindow::fill_examples_menu() {
  if (!examples_->isEmpty()) return;
  examples_->setToolTipsVisible(true);
  for (const KernelPanel* panel : panels_) {
    examples_->addSection(panel->objectName());
    for (const Example& example : list_examples(panel->objectName().toLower().toStdString())) {
      examples_
          ->addAction(example.title, this, [this, path = example.path] { open_or_explain(path); })
          ->setToolTip(plain_tooltip(example.sentence));
    }
  }
}

void MainWindow::add_edit_menu() {
  QMenu* menu = menuBar()->addMenu("&Edit");
  add_panel_action(menu, "&Undo", QKeySequence::Undo, [](KernelPanel& p) { p.editor()->undo(); });
  add_panel_action(menu, "&Redo", QKeySequence::Redo, [](KernelPanel& p) { p.editor()->redo(); });
  menu->addSeparator();
  add_panel_action(menu, "&Find and replace…", QKeySequence::Find, &KernelPanel::find);
  add_panel_action(menu, "&Complete\tCtrl+Space", {},
                   [](KernelPanel& p) { p.editor()->complete(); });
}

void MainWindow::add_run_menu() {
  QMenu* menu = menuBar()->addMenu("&Run");
  run_ = add_panel_action(menu, "&Run", {}, [](KernelPanel& p) { p.run(); });
  run_->setShortcuts({QKeySequence("F5"), QKeySequence("Ctrl+R")});
  run_->setIcon(run_icon());
  run_->setToolTip("Compile, check and measure (F5)");
  run_->setObjectName("run");
  sanitize_ = add_panel_action(menu, "Run with the s&anitizer", QKeySequence("F6"),
                               [](KernelPanel& p) { p.run(RunMode::sanitize); });
  profile_ = add_panel_action(menu, "Run with the &profiler", QKeySequence("F7"),
                              [](KernelPanel& p) { p.run(RunMode::profile); });
  run_modes_ = new QMenu(this);
  run_modes_->addActions({sanitize_, profile_});
  stop_ = menu->addAction(stop_icon(), "&Stop", QKeySequence("Shift+F5"), this, [this] {
    for (KernelPanel* panel : panels_) panel->stop();
  });
  stop_->setObjectName("stop");
}

void MainWindow::add_view_and_help_menus() {
  QMenu* view = menuBar()->addMenu("&View");
  for (int i = 0; i < tabs_->count(); ++i) {
    view->addAction(tabs_->tabText(i), QKeySequence(QString("Ctrl+%1").arg(i + 1)), this,
                    [this, i] { tabs_->setCurrentIndex(i); });
  }
  view->addSeparator();
  view->addAction("&Light theme", this, [] { apply_theme(Theme::light); });
  view->addAction("&Dark theme", this, [] { apply_theme(Theme::dark); });

  menuBar()->addMenu("&Help")->addAction("&About Wattlab", this, [this] {
    QMessageBox::about(this, "About Wattlab",
                       "Wattlab " + QApplication::applicationVersion() +
                           "\n\nIs this kernel right, how fast is it, and what does it cost in "
                           "joules?\n\nFree software under the GNU GPL, version 3.");
  });
}

void MainWindow::add_tool_bar() {
  QToolBar* bar = addToolBar("Tools");
  bar->setMovable(false);
  bar->toggleViewAction()->setVisible(false);
  bar->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  bar->setIconSize({16, 16});
  const auto button_of = [bar](QAction* action) {
    return qobject_cast<QToolButton*>(bar->widgetForAction(action));
  };

  bar->addActions({run_, stop_});
  button_of(run_)->setMenu(run_modes_);
  button_of(run_)->setPopupMode(QToolButton::MenuButtonPopup);
  devices_ = new QComboBox;
  devices_->setObjectName("device");
  devices_->setAccessibleName("Device");
  devices_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  connect(devices_, &QComboBox::activated, this, [this] {
    current_panel()->choose_device(devices_->currentData().toString().toStdString());
  });
  bar->addWidget(devices_);

  auto* gap = new QWidget;
  gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  bar->addWidget(gap);
  bar->addActions({examples_->menuAction(), open_, save_, screenshot_});
  button_of(examples_->menuAction())->setPopupMode(QToolButton::InstantPopup);
}

}  // namespace wattlab::ui
