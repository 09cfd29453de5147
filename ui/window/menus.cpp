// The main window's menus and tool bar.

#include <QActionGroup>
#include <QApplication>
#include <QBoxLayout>
#include <QClipboard>
#include <QComboBox>
#include <QInputDialog>
#include <QMenuBar>
#include <QStackedWidget>
#include <QTabBar>
#include <QTabWidget>
#include <QToolBar>
#include <QToolButton>

#include "core/experiment/experiment.h"
#include "ui/common/shipped.h"
#include "ui/common/widgets.h"
#include "ui/debug/debug_view.h"
#include "ui/editor/find_bar.h"
#include "ui/monitor/timeline.h"
#include "ui/window/documents.h"
#include "ui/window/examples.h"
#include "ui/window/file_dialogs.h"
#include "ui/window/focus.h"
#include "ui/window/gallery.h"
#include "ui/window/help.h"
#include "ui/window/icons.h"
#include "ui/window/main_window.h"
#include "ui/window/start_tab.h"
#include "ui/window/tour.h"
#include "ui/workbench/notice_bar.h"
#include "ui/workbench/run_command.h"

namespace wattlab::ui {
namespace {

/// In a narrow window, the tools to the right of its gap keep only their icons.
class ToolBar : public QToolBar {
 public:
  static constexpr const char* gap_name = "gap";

  using QToolBar::QToolBar;

 protected:
  void resizeEvent(QResizeEvent* /*event*/) override {
    const bool is_narrow = width() < 76 * fontMetrics().height();
    const QList<QAction*> tools = actions();
    for (auto tool = std::ranges::find(tools, gap_name, &QObject::objectName); tool != tools.end();
         ++tool)
      (*tool)->setPriority(is_narrow ? QAction::LowPriority : QAction::NormalPriority);
  }
};

QAction* named(const char* name, QAction* action) {
  action->setObjectName(name);
  return action;
}

/// The key itself is left to the widgets, each of which knows what it means there.
void add_key_action(QMenu* menu, const QString& text, QKeySequence::StandardKey key) {
  menu->addAction(text, QKeySequence(key), menu, [key] { send_to_focus(key); })
      ->setShortcutContext(Qt::WidgetShortcut);
}

void go_to_line(KernelPanel& panel) {
  CodeEditor& editor = *panel.editor();
  bool chosen = false;
  const int line =
      QInputDialog::getInt(&panel, "Go to line", QString("&Line, from 1 to %1").arg(editor.lines()),
                           editor.cursor_line(), 1, editor.lines(), 1, &chosen);
  if (!chosen) return;
  panel.show_text();
  editor.go_to({line});
}

void copy_command(KernelPanel& panel) {
  const lab::Job job = panel.make_run(panel.last_mode());
  Result<lab::Experiment> stored = lab::load_experiment(panel.document().path());
  const std::string via =
      lab::is_remote(job.device) ? panel.workspace().route_to(lab::host_of(job.device)) : "";
  const RunCommand command = command_for(job, std::move(stored).value_or(lab::Experiment{}), via);
  QApplication::clipboard()->setText(to_qt(command.line));
  QString caution;
  if (panel.source_modified()) {
    caution = "It reads the file, without your unsaved text. Save first.\n";
  } else if (!command.exact) {
    caution = "It lacks the arguments shown here. Save them as an experiment first.\n";
  }
  panel.notice()->tell("The command is copied. " + caution + to_qt(command.line),
                       caution.isEmpty() ? Tone::accent : Tone::warning);
}

void add_theme_menu(QMenu* view) {
  QMenu* menu = view->addMenu("T&heme");
  auto* group = new QActionGroup(menu);
  for (const auto& [text, theme] : {std::pair("As the &desktop", Theme::system),
                                    {"&Light", Theme::light},
                                    {"Dar&k", Theme::dark}}) {
    QAction* action = menu->addAction(text, menu, [chosen = theme] { apply_theme(chosen); });
    action->setCheckable(true);
    group->addAction(action);
    QObject::connect(menu, &QMenu::aboutToShow, action,
                     [action, own = theme] { action->setChecked(current_theme() == own); });
  }
}

}  // namespace

QAction* MainWindow::add_panel_action(QMenu* menu, const QString& text, const QKeySequence& keys,
                                      std::function<void(KernelPanel&)> act) {
  return panel_actions_.emplace_back(
      menu->addAction(text, keys, this, [this, act = std::move(act)] {
        if (KernelPanel* panel = current_panel()) act(*panel);
      }));
}

fs::path MainWindow::folder_to_browse() const {
  const KernelPanel* panel = current_panel();
  const bool own = panel != nullptr && !is_shipped(panel->document().path());
  return (own ? panel->document().path() : fs::path(settings_.recent_files.value(0).toStdString()))
      .parent_path();
}

void MainWindow::save_with(bool (*saver)(KernelPanel&), KernelPanel& panel) {
  if (!saver(panel)) return;
  panel.notice()->hide();
  note_recent(panel.document().path());
  if (run_on_save_->isChecked()) panel.run_again();
}

void MainWindow::add_file_menu() {
  QMenu* menu = menuBar()->addMenu("&File");
  add_new_menu(menu);
  examples_ = menu->addAction("&Examples…", QKeySequence("Ctrl+Shift+O"), this, [this] {
    auto* gallery = new Gallery(this);
    gallery->setAttribute(Qt::WA_DeleteOnClose);
    connect(gallery, &Gallery::chosen, this,
            [this](const QString& path) { open_or_explain(path.toStdString()); });
    gallery->open();
  });
  named("examples", examples_);
  open_ = menu->addAction("&Open…", QKeySequence::Open, this, [this] {
    for (const fs::path& file : ask_for_files(this, folder_to_browse())) open_or_explain(file);
  });
  menu->addAction("Open &model folder…", this,
                  [this] { open_or_explain(ask_for_model_folder(this, folder_to_browse())); });
  QMenu* recent = menu->addMenu("Open &recent");
  recent->setObjectName("recent");
  connect(recent, &QMenu::aboutToShow, this, [this, recent] { fill_recent_menu(recent); });

  menu->addSeparator();
  const auto add_saver = [&](const QString& text, const QKeySequence& keys, auto* saver) {
    return add_panel_action(menu, text, keys, [this, saver](auto& p) { save_with(saver, p); });
  };
  save_ = named("save", add_saver("&Save", QKeySequence::Save, save));
  add_saver("Save source &as…", QKeySequence("Ctrl+Shift+S"), save_source_as);
  named("save_experiment", add_saver("Save as e&xperiment…", {}, save_experiment_as));
  menu->addSeparator();
  close_ = named("close", menu->addAction("&Close", QKeySequence("Ctrl+W"), this, [this] {
    KernelPanel* panel = current_panel();
    if (panel == nullptr) return close_tab(current_tab());
    if (documents_->close(*panel) && current_panel() != nullptr) focus_source(*current_panel());
  }));
  menu->addAction("&Quit", QKeySequence("Ctrl+Q"), this, &QWidget::close);

  for (const auto& [language, action] : new_)
    documents_->tabs_for(language).offer("New " + to_qt(to_string(language)), action);
  for (DocumentsTab* tab : documents_->tabs()) {
    tab->offer("Examples…", examples_);
    tab->offer("Open…", open_);
  }
}

void MainWindow::add_new_menu(QMenu* file) {
  using enum lab::Language;
  new_menu_ = file->addMenu("&New");
  for (const auto& [text, language] : {std::pair("&PTX kernel", ptx),
                                       {"&Lua kernel", lua},
                                       {"&CUDA C++ kernel", cuda_cpp},
                                       {"&Triton kernel", triton},
                                       {"&MIL model", mil},
                                       {"ML&IR function", mlir}}) {
    new_[language] = new_menu_->addAction(
        text, this, [this, chosen = language] { open_or_explain(starter_for(chosen)); });
  }
}

void MainWindow::fill_recent_menu(QMenu* menu) {
  menu->clear();
  int number = 0;
  for (const QString& file : std::as_const(settings_.recent_files)) {
    const QString shown = fontMetrics().elidedText(file, Qt::ElideMiddle, 600).replace('&', "&&");
    menu->addAction(QString(++number < 10 ? "&%1  " : "%1  ").arg(number) + shown, this,
                    [this, file] { open_or_explain(file.toStdString()); });
  }
  menu->addSeparator();
  const auto clear = [this] {
    settings_.recent_files.clear();
    start_tab_->show_recent({});
  };
  menu->addAction("&Clear the list", this, clear)->setEnabled(number > 0);
}

void MainWindow::add_edit_menu() {
  QMenu* menu = menuBar()->addMenu("&Edit");
  add_key_action(menu, "&Undo", QKeySequence::Undo);
  add_key_action(menu, "&Redo", QKeySequence::Redo);
  menu->addSeparator();
  add_key_action(menu, "Cu&t", QKeySequence::Cut);
  add_key_action(menu, "&Copy", QKeySequence::Copy);
  add_key_action(menu, "&Paste", QKeySequence::Paste);
  add_key_action(menu, "Select &all", QKeySequence::SelectAll);
  menu->addSeparator();
  add_panel_action(menu, "&Find and replace…", QKeySequence::Find, &KernelPanel::find);
  add_panel_action(menu, "Find &next", QKeySequence("F3"),
                   [](KernelPanel& p) { p.find_bar()->find(FindBar::Direction::forward); });
  add_panel_action(menu, "Find pre&vious", QKeySequence("Shift+F3"),
                   [](KernelPanel& p) { p.find_bar()->find(FindBar::Direction::backward); });
  add_panel_action(menu, "&Go to line…", {}, go_to_line)
      ->setShortcuts({QKeySequence("Ctrl+G"), QKeySequence("Ctrl+L")});
  add_panel_action(menu, "Co&mplete", QKeySequence("Ctrl+Space"), [](KernelPanel& p) {
    p.show_text();
    p.editor()->complete();
  })->setShortcutContext(Qt::WidgetShortcut);
}

void MainWindow::add_run_menu() {
  QMenu* menu = menuBar()->addMenu("&Run");
  run_ = named("run", menu->addAction("&Run", this, [this] {
    if (KernelPanel* panel = current_panel()) return panel->run();
    if (const auto examples = list_examples("ptx"); !examples.empty())
      run_example(examples.front().path);
  }));
  run_->setShortcuts({QKeySequence("F5"), QKeySequence("Ctrl+R")});
  sanitize_ = add_panel_action(menu, "Run with the s&anitizer", QKeySequence("F6"),
                               [](KernelPanel& p) { p.run(RunMode::sanitize); });
  profile_ = add_panel_action(menu, "Run with the &profiler", QKeySequence("F7"),
                              [](KernelPanel& p) { p.run(RunMode::profile); });
  sweep_ = named("sweep", add_panel_action(menu, "S&weep the parameters", {},
                                           [](KernelPanel& p) { p.start_page("Sweep"); }));
  compare_ =
      named("compare_variants", add_panel_action(menu, "Co&mpare the variants", {},
                                                 [](KernelPanel& p) { p.start_page("Compare"); }));
  stop_ = named("stop", menu->addAction("&Stop", QKeySequence("Shift+F5"), this, [this] {
    for (KernelPanel* panel : documents_->all()) panel->stop();
  }));
  menu->addSeparator();
  for (const auto& [text, keys, command] :
       {std::tuple("Debu&g, or continue", "F4", DebugCommand::go),
        {"Step a &line", "F10", DebugCommand::step_line},
        {"Step an &instruction", "F11", DebugCommand::step_instruction},
        {"Step bac&k", "Shift+F11", DebugCommand::step_back},
        {"Set or remove a &breakpoint", "F9", DebugCommand::toggle_breakpoint}}) {
    debug_actions_.push_back(add_panel_action(menu, text, QKeySequence(keys),
                                              [command](KernelPanel& p) { debug(p, command); }));
  }
  menu->addSeparator();
  menu->addAction("Choose the &device", QKeySequence("Ctrl+Shift+D"), this, [this] {
    if (!devices_->isEnabled()) return;
    devices_->setFocus();
    devices_->showPopup();
  });
  run_on_save_ = named("run_on_save", menu->addAction("Run &on save"));
  run_on_save_->setCheckable(true);
  named("copy_command",
        add_panel_action(menu, "&Copy the command", QKeySequence("Ctrl+Shift+C"), copy_command));
}

void MainWindow::add_view_menu() {
  QMenu* menu = menuBar()->addMenu("&View");
  for (int i = 0; i < tabs_->count(); ++i) {
    const QKeySequence keys(i == 0 ? "Alt+Home" : QString("Ctrl+%1").arg(i));
    menu->addAction(tabs_->tabText(i), keys, this, [this, i] {
      tabs_->setCurrentIndex(i);
      if (KernelPanel* panel = current_panel()) focus_source(*panel);
    });
  }
  menu->addSeparator();
  const auto step_document = [this](int places) {
    DocumentsTab* tabs = current_documents();
    if (tabs == nullptr || tabs->current() == nullptr) {
      return tabs_->setCurrentIndex((tabs_->currentIndex() + places + tabs_->count()) %
                                    tabs_->count());
    }
    tabs->step(places);
    focus_source(*tabs->current());
  };
  named("next", menu->addAction("&Next document", this, [=] {
    step_document(1);
  }))->setShortcuts({QKeySequence("Ctrl+Tab"), QKeySequence("Ctrl+PgDown")});
  menu->addAction("&Previous document", this, [=] { step_document(-1); })
      ->setShortcuts({QKeySequence("Ctrl+Shift+Tab"), QKeySequence("Ctrl+PgUp")});
  const auto step_pane = [this](int places) {
    const KernelPanel* panel = current_panel();
    if (panel == nullptr) return step_focus({tabs_->tabBar(), current_tab(), timeline_}, places);
    std::vector<QWidget*> parts = panel->panes().parts();
    parts.insert(parts.begin(), tabs_->tabBar());
    parts.push_back(timeline_);
    step_focus(std::move(parts), places);
  };
  menu->addAction("Next p&ane", QKeySequence("F8"), this, [=] { step_pane(1); });
  menu->addAction("Pre&vious pane", QKeySequence("Shift+F8"), this, [=] { step_pane(-1); });
  add_panes_menu(menu);

  menu->addSeparator();
  menu->addAction("&Larger text", this, [] { CodeEditor::set_zoom(CodeEditor::zoom() + 1); })
      ->setShortcuts({QKeySequence("Ctrl++"), QKeySequence("Ctrl+=")});
  menu->addAction("&Smaller text", QKeySequence("Ctrl+-"), this,
                  [] { CodeEditor::set_zoom(CodeEditor::zoom() - 1); });
  menu->addAction("&Usual text size", QKeySequence("Ctrl+0"), this,
                  [] { CodeEditor::set_zoom(0); });
  menu->addSeparator();
  show_timeline_ = menu->addAction("&Timeline");
  show_timeline_->setCheckable(true);
  show_timeline_->setChecked(true);
  connect(show_timeline_, &QAction::toggled, this, &MainWindow::refresh_controls);
  add_theme_menu(menu);
}

void MainWindow::add_panes_menu(QMenu* view) {
  QMenu* menu = view->addMenu("A&rrange the panes");
  const auto add_layout = [&](const QString& text, const PaneLayout& layout) {
    return add_panel_action(menu, text, {}, [this, layout](KernelPanel& /*panel*/) {
      settings_.panes[current_documents()->objectName()] = layout;
      arrange_panes(*current_documents());
    });
  };
  named("usual_layout", add_layout("As &usual", usual_layout()));
  named("tall_results_layout", add_layout("Su&mmary under the source", tall_results_layout()));
  named("profiling_layout", add_layout("&Source, output and profile", profiling_layout()));
  connect(menu->actions().back(), &QAction::triggered, this, [this] {
    for (const char* title : {"Output", "Profile"}) show_tab(title);
  });
}

void MainWindow::add_help_menu() {
  QMenu* menu = menuBar()->addMenu("&Help");
  menu->addAction("Take the &tour", this, [this] { start_tour(*this); });
  named("manual",
        menu->addAction("&Manual", QKeySequence("F1"), this, [this] { show_manual(this); }));
  named("shortcuts", menu->addAction("&Shortcuts", QKeySequence("Ctrl+F1"), this,
                                     [this] { show_shortcuts(this); }));
  menu->addAction("&What a kernel can do", this, [this] { show_safety_note(this); });
  menu->addAction("&About Wattlab", this, [this] { show_about(this); });
}

void MainWindow::add_tool_bar() {
  tool_bar_ = new ToolBar("Tools");
  addToolBar(tool_bar_);
  tool_bar_->setMovable(false);
  tool_bar_->toggleViewAction()->setVisible(false);
  tool_bar_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  tool_bar_->setIconSize({18, 18});

  const auto add = [this](QAction* action, const char* icon, const char* word, const char* help) {
    action->setIcon(icon_named(icon));
    action->setIconText(word);
    action->setToolTip(help);
    add_tool(action);
  };
  add(run_, "run", "Run", "");
  add(stop_, "stop", "Stop", "Stop a run, a sweep or a comparison (Shift+F5)");
  tool_bar_->addSeparator();
  add(sanitize_, "sanitize", "Sanitize", "Find races and bad accesses, on the CPU (F6)");
  add(profile_, "profile", "Profile", "See what each line or layer costs (F7)");
  add(debug_actions_.front(), "debug", "Debug", "Step through a kernel on the CPU (F4)");
  add(sweep_, "sweep", "Sweep", "Try many values of the experiment's parameters, if it has any");
  add(compare_, "compare", "Compare", "Measure the experiment's variants in turns, if it has any");
  tool_bar_->addSeparator();
  devices_ = new QComboBox;
  devices_->setObjectName("device");
  devices_->setAccessibleName("Device");
  devices_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  devices_->setMaximumWidth(320);
  connect(devices_, &QComboBox::activated, this, [this] {
    chosen_device_ = devices_->currentData().toString().toStdString();
    if (KernelPanel* panel = current_panel()) panel->choose_device(chosen_device_);
  });
  tool_bar_->addWidget(devices_);
  tool_bar_->addSeparator();
  add(new_menu_->menuAction(), "new", "New", "Start a kernel or a model");
  add(open_, "open", "Open", "Open a source, an experiment, a model or a session (Ctrl+O)");
  add(save_, "save", "Save", "Save the source and its experiment (Ctrl+S)");
  // This leaves only their icons.
  for (QAction* action : {new_menu_->menuAction(), open_, save_})
    action->setPriority(QAction::LowPriority);

  auto* gap = new QWidget;
  gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  tool_bar_->addWidget(gap)->setObjectName(ToolBar::gap_name);

  close_->setIcon(icon_named("close"));
  close_->setToolTip("Close this document (Ctrl+W)");
  auto* close = new QToolButton;
  close->setDefaultAction(close_);
  close->setAutoRaise(true);
  auto* corner = new QWidget;
  auto* row = new QHBoxLayout(corner);
  row->setContentsMargins(0, 0, 4, 3);
  row->setSpacing(2);
  row->addWidget(choosers_);
  row->addWidget(close);
  tabs_->setCornerWidget(corner);
}

void MainWindow::add_tool(QAction* action) {
  tool_bar_->addAction(action);
  auto* button = qobject_cast<QToolButton*>(tool_bar_->widgetForAction(action));
  if (button == nullptr) return;
  button->setFocusPolicy(Qt::TabFocus);
  if (action->menu() != nullptr) button->setPopupMode(QToolButton::InstantPopup);
}

}  // namespace wattlab::ui
