#include "ui/window/main_window.h"

#include <QBoxLayout>
#include <QBuffer>
#include <QCloseEvent>
#include <QComboBox>
#include <QCoreApplication>
#include <QMenuBar>
#include <QMimeData>
#include <QSplitter>
#include <QStandardItemModel>
#include <QTabBar>
#include <QTabWidget>

#include "core/experiment/suggestions.h"
#include "core/record/run_text.h"
#include "core/record/target.h"
#include "ui/common/progress_line.h"
#include "ui/common/shipped.h"
#include "ui/common/widgets.h"
#include "ui/mil/mil_panel.h"
#include "ui/monitor/monitor_tab.h"
#include "ui/monitor/timeline.h"
#include "ui/runs/runs_tab.h"
#include "ui/window/documents.h"
#include "ui/window/examples.h"
#include "ui/window/file_dialogs.h"
#include "ui/window/focus.h"
#include "ui/window/icons.h"
#include "ui/window/session_tabs.h"
#include "ui/window/sharing.h"
#include "ui/window/start_tab.h"
#include "ui/window/tour.h"
#include "ui/workbench/notice_bar.h"

namespace wattlab::ui {
namespace {

/// Start, Monitor, PTX, MIL, MLIR and Runs.
constexpr int fixed_tabs = 6;

QString absolute_name(const fs::path& path) {
  std::error_code ignored;
  return to_qt(fs::absolute(path, ignored).string());
}

/// The PTX tab lists the other languages that it holds after its name.
QString name_of_tab(const QTabWidget& tabs, int index) {
  return tabs.tabText(index).section(" · ", 0, 0);
}

bool select_tab(QTabWidget& tabs, const QString& title) {
  for (int i = 0; i < tabs.count(); ++i) {
    if (!tabs.isTabVisible(i) || name_of_tab(tabs, i).compare(title, Qt::CaseInsensitive) != 0)
      continue;
    tabs.setCurrentIndex(i);
    return true;
  }
  return false;
}

}  // namespace

MainWindow::MainWindow(telemetry::SamplerOptions sampling)
    : sampler_(std::make_shared<telemetry::Sampler>(std::move(sampling))),
      documents_(std::make_unique<Documents>(workspace_)),
      notice_(new NoticeBar("window_notice")),
      split_(new QSplitter(Qt::Vertical)),
      tabs_(new QTabWidget),
      choosers_(new QStackedWidget),
      start_tab_(new StartTab(sampler_->history())),
      timeline_(new Timeline(sampler_)),
      monitor_tab_(new MonitorTab(sampler_)),
      runs_tab_(new RunsTab(workspace_)) {
  setWindowIcon(application_icon());
  setAcceptDrops(true);
  resize(1280, 800);
  lay_out();
  add_file_menu();
  add_edit_menu();
  add_run_menu();
  session_menu_ = menuBar()->addMenu("&Session");
  add_view_menu();
  add_help_menu();
  add_tool_bar();
  connect_timeline();
  connect_start_tab();

  for (DocumentsTab* tabs : documents_->tabs()) {
    connect(tabs, &DocumentsTab::current_changed, this, [this, tabs] {
      arrange_panes(*tabs);
      refresh_controls();
    });
  }
  connect(documents_.get(), &Documents::added, this, &MainWindow::adopt);
  connect(documents_.get(), &Documents::attention_needed, this,
          [this](KernelPanel* panel) { show_panel(*panel); });
  connect(tabs_, &QTabWidget::currentChanged, this, &MainWindow::enter_tab);
  connect(tabs_, &QTabWidget::tabCloseRequested, this,
          [this](int index) { close_tab(tabs_->widget(index)); });
  connect(&workspace_, &Workspace::devices_changed, this, &MainWindow::refresh_devices);
  connect(&workspace_, &Workspace::restore_requested, this, &MainWindow::restore);
  refresh_controls();
  session_tabs_ = new SessionTabs(*this);
  sharing_ = new Sharing(*this);
}

// The panels refer to the workspace, which goes before QWidget deletes its children.
MainWindow::~MainWindow() {
  tabs_->disconnect(this);
  for (DocumentsTab* tabs : documents_->tabs()) tabs->disconnect(this);
  for (KernelPanel* panel : documents_->all()) panel->disconnect(this);
  delete session_tabs_;
  delete sharing_;
  documents_.reset();
  delete takeCentralWidget();
}

void MainWindow::lay_out() {
  tabs_->setObjectName("tabs");
  tabs_->tabBar()->setAccessibleName("Main tabs");
  tabs_->setDocumentMode(true);
  tabs_->addTab(start_tab_, "Start");
  tabs_->addTab(monitor_tab_, "Monitor");
  for (DocumentsTab* tab : documents_->tabs()) {
    const bool has_kernels = tab == &documents_->tabs_for(lab::Language::ptx);
    tabs_->addTab(tab, tab->objectName() + (has_kernels ? " · CUDA C++ · Triton · Lua" : ""));
    choosers_->addWidget(tab->chooser());
  }
  tabs_->addTab(runs_tab_, "Runs");
  tabs_->setTabsClosable(true);
  for (int i = 0; i < fixed_tabs; ++i) {
    for (const auto side : {QTabBar::LeftSide, QTabBar::RightSide}) {
      const std::unique_ptr<QWidget> button(tabs_->tabBar()->tabButton(i, side));
      tabs_->tabBar()->setTabButton(i, side, nullptr);
    }
  }

  split_->addWidget(tabs_);
  split_->addWidget(timeline_);
  split_->setStretchFactor(0, 1);
  split_->setChildrenCollapsible(false);
  connect(split_, &QSplitter::splitterMoved, this,
          [this] { settings_.timeline_height = split_->sizes().back(); });

  auto* contents = new QWidget;
  auto* column = new QVBoxLayout(contents);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(split_, 1);
  column->addWidget(documents_->progress());
  auto* centre = new QWidget;
  float_notices(*centre, contents, {notice_}, Qt::AlignRight);
  setCentralWidget(centre);
}

void MainWindow::connect_start_tab() {
  for (QAction* action : new_menu_->actions()) start_tab_->offer(action);
  connect(start_tab_, &StartTab::tour_wanted, this, [this] { start_tour(*this); });
  connect(start_tab_, &StartTab::monitor_wanted, this,
          [this] { tabs_->setCurrentWidget(monitor_tab_); });
  connect(start_tab_, &StartTab::file_chosen, this,
          [this](const QString& path) { open_or_explain(path.toStdString()); });
  connect(start_tab_, &StartTab::example_chosen, this,
          [this](const QString& path) { run_example(path.toStdString()); });
}

void MainWindow::run_example(const fs::path& path) {
  open_or_explain(path, [](KernelPanel& panel) { panel.run(); });
}

void MainWindow::adopt(KernelPanel* panel) {
  panel->choose_device(chosen_device_);
  connect(panel, &KernelPanel::busy_changed, this, &MainWindow::refresh_controls);
  connect(panel, &KernelPanel::opened, this, &MainWindow::refresh_controls);
  connect(panel, &KernelPanel::changed, this, &MainWindow::refresh_controls);
  connect(panel, &KernelPanel::source_switched, this, &MainWindow::refresh_controls);
  if (const auto* model = qobject_cast<MilPanel*>(panel)) {
    connect(model, &MilPanel::model_written, this,
            [this](const QString& file) { open_or_explain(file.toStdString()); });
  }
  connect(&panel->document(), &KernelDocument::state_changed, this, &MainWindow::refresh_title);
  connect(&panel->document(), &KernelDocument::reloaded, panel, [this, panel] {
    if (run_on_save_->isChecked()) panel->run_again();
  });
  const QString tab = documents_->tabs_for(panel->experiment().language).objectName();
  connect(&panel->panes(), &Panes::rearranged, this,
          [this, panel, tab] { settings_.panes[tab] = panel->panes().arrangement(); });
}

void MainWindow::arrange_panes(const DocumentsTab& tab) const {
  if (tab.current() == nullptr) return;
  const auto chosen = settings_.panes.find(tab.objectName());
  tab.current()->panes().arrange(
      chosen != settings_.panes.end() ? chosen->second : usual_layout(settings_.source_share));
}

void MainWindow::connect_timeline() {
  connect(monitor_tab_, &MonitorTab::alert_raised, this,
          [this](const QString& text) { notice_->tell(text, Tone::bad); });
  connect(&workspace_, &Workspace::run_started, this, [this](int id, const QString& label) {
    bands_[id] = timeline_->begin_band(label, Clock::now());
  });
  connect(&workspace_, &Workspace::run_finished, this,
          [this](int id, const lab::Job&, const lab::Run& run) {
            if (const auto band = bands_.find(id); band != bands_.end()) {
              timeline_->end_band(band->second, run.finished, run.status == lab::RunStatus::ok,
                                  run.entry.empty() || run.entry == "main"
                                      ? QString()
                                      : to_qt(lab::run_title(run)));
            }
          });
  connect(&workspace_, &Workspace::band_requested, this, [this](int id) {
    if (const auto band = bands_.find(id); band != bands_.end()) timeline_->show_band(band->second);
  });
}

QWidget* MainWindow::current_tab() const { return tabs_->currentWidget(); }

DocumentsTab* MainWindow::current_documents() const {
  return qobject_cast<DocumentsTab*>(current_tab());
}

KernelPanel* MainWindow::current_panel() const {
  const DocumentsTab* tabs = current_documents();
  return tabs != nullptr ? tabs->current() : nullptr;
}

void MainWindow::enter_tab() {
  // Only now, so that panels that are never shown cost the start nothing.
  if (DocumentsTab* tabs = current_documents()) documents_->fill(*tabs);
  refresh_controls();
  emit current_tab_changed();
}

void MainWindow::show_panel(KernelPanel& panel) {
  DocumentsTab& tabs = documents_->tabs_for(panel.experiment().language);
  tabs.select(panel);
  tabs_->setCurrentWidget(&tabs);
  focus_source(panel);
}

void MainWindow::add_closable_tab(QWidget* page, const QString& title) {
  const int index = tabs_->addTab(page, QString(title).replace('&', "&&"));
  for (const auto side : {QTabBar::LeftSide, QTabBar::RightSide}) {
    if (QWidget* close = tabs_->tabBar()->tabButton(index, side)) close->setAccessibleName("Close");
  }
  tabs_->setCurrentIndex(index);
}

void MainWindow::close_tab(QWidget* page) {
  if (tabs_->indexOf(page) < fixed_tabs || !page->close()) return;
  tabs_->removeTab(tabs_->indexOf(page));
  page->deleteLater();
}

Result<KernelPanel*> MainWindow::open(const fs::path& path) {
  KernelPanel* panel = nullptr;
  if (SessionTabs::opens(path)) {
    TRY(session_tabs_->open(path));
  } else {
    panel = documents_->find(path);
    if (panel == nullptr) panel = &documents_->add(TRY(read_document(path)));
    show_panel(*panel);
  }
  note_recent(path);
  return panel;
}

void MainWindow::open_or_explain(const std::optional<fs::path>& path,
                                 std::function<void(KernelPanel&)> then) {
  if (!path) return;
  const auto explain = [this](const Result<KernelPanel*>& opened) {
    return opened || succeeded(Failed(opened.error()), this, "It cannot be opened.");
  };
  if (SessionTabs::opens(*path)) {
    explain(open(*path));
    return;
  }
  documents_->load(
      *path, [file = *path] { return read_document(file); },
      [this, explain, file = *path, then = std::move(then)](const Result<KernelPanel*>& opened) {
        if (!explain(opened)) return;
        show_panel(**opened);
        note_recent(file);
        offer_experiment(**opened);
        if (then) then(**opened);
      });
}

void MainWindow::offer_experiment(KernelPanel& bare) {
  const std::optional<fs::path> toml = lab::experiment_beside(bare.experiment());
  if (!toml) return;
  const auto replace = [this, &bare, toml] {
    open_or_explain(toml);
    if (bare.experiment().path.empty() && !bare.document().modified()) documents_->close(bare);
  };
  bare.notice()->tell(file_name(*toml) + " has arguments for this source.", Tone::accent,
                      {{"&Open it", replace}, {"&Dismiss", [] {}}});
}

void MainWindow::restore(const lab::Job& job) {
  Result<DocumentContents> contents = read_document(job.experiment, job.text);
  if (!contents) {
    succeeded(Failed(contents.error()), this, "It cannot be restored.");
    return;
  }
  // A document with unsaved edits stays as it is, beside the restored one.
  KernelPanel* panel = documents_->find(job.experiment.location().file);
  if (panel == nullptr || panel->document().modified() ||
      !is_same_file(panel->document().path(), job.experiment.location().file)) {
    panel = &documents_->add(std::move(*contents));
  } else {
    panel->open(std::move(*contents));
  }
  panel->tell_of_changes(job.files);
  show_panel(*panel);
}

void MainWindow::note_recent(const fs::path& path) {
  constexpr qsizetype most = 12;
  if (is_shipped(path)) return;
  QStringList& recent = settings_.recent_files;
  recent.removeAll(absolute_name(path));
  recent = QStringList{absolute_name(path)} + recent.mid(0, most - 1);
  start_tab_->show_recent(recent);
}

Settings MainWindow::settings() const {
  Settings now = settings_;
  now.geometry = saveGeometry();
  now.timeline_shown = show_timeline_->isChecked();
  now.timeline_folded = timeline_->is_folded();
  now.monitor = monitor_tab_->choices();
  now.theme = current_theme();
  now.zoom = CodeEditor::zoom();
  now.run_on_save = run_on_save_->isChecked();
  now.tab = tabs_->currentIndex() < fixed_tabs ? name_of_tab(*tabs_, tabs_->currentIndex()) : "";
  now.documents = now.front_documents = {};
  for (const DocumentsTab* tabs : documents_->tabs()) {
    for (KernelPanel* panel : tabs->panels()) {
      const fs::path path = panel->document().path();
      if (documents_->gives_way(*panel) || is_starter(path)) continue;
      now.documents << absolute_name(path);
      if (panel == tabs->current()) now.front_documents << absolute_name(path);
    }
  }
  return now;
}

void MainWindow::apply(const Settings& settings) {
  settings_ = settings;
  restoreGeometry(settings.geometry);
  monitor_tab_->restore(settings.monitor);
  timeline_->set_folded(settings.timeline_folded);
  if (const auto tall = settings.timeline_height) {
    const int allowed = std::min(*tall, height() * 2 / 3);
    split_->setSizes({height() - allowed, allowed});
  }
  show_timeline_->setChecked(settings.timeline_shown);
  if (settings.theme != current_theme()) apply_theme(settings.theme);
  CodeEditor::set_zoom(settings.zoom);
  run_on_save_->setChecked(settings.run_on_save);
  for (const DocumentsTab* tab : documents_->tabs()) arrange_panes(*tab);
  start_tab_->show_recent(settings.recent_files);
  select_tab(*tabs_, settings.tab);
  if (KernelPanel* panel = current_panel()) focus_source(*panel);
}

bool MainWindow::show_tab(const QString& title) {
  auto* pages = current_tab()->findChild<QTabWidget*>(QString(), Qt::FindDirectChildrenOnly);
  if (pages != nullptr && select_tab(*pages, title)) return true;
  const KernelPanel* panel = current_panel();
  if (panel == nullptr || !panel->panes().offers(title)) return select_tab(*tabs_, title);
  panel->panes().bring_forward(panel->panes().page(title));
  return true;
}

Status MainWindow::save_screenshot(const fs::path& path) {
  QBuffer png;
  if (!grab().save(&png, "PNG")) return fail(Location{path}, "cannot draw the window");
  return write_file(path, std::string_view(png.data().constData(), png.data().size()));
}

void MainWindow::refresh_controls() {
  const KernelPanel* panel = current_panel();
  for (QAction* action : panel_actions_) action->setEnabled(panel != nullptr);
  const bool ready = panel != nullptr && !panel->busy();
  run_->setEnabled(ready || current_tab() == start_tab_);
  run_->setToolTip(current_tab() == start_tab_ ? "Run the first example (F5)"
                                               : "Compile, check and measure (F5)");
  for (const auto& [action, page] : {std::pair(sweep_, "Sweep"), {compare_, "Compare"}})
    action->setEnabled(ready && !panel->can_stop() && panel->panes().offers(page));
  sanitize_->setEnabled(ready && has_sanitizer(panel->chosen()));
  profile_->setEnabled(
      ready && (runs_as_ptx(panel->chosen()) || panel->chosen().language == lab::Language::mil));
  const bool can_debug = ready && lab::launches_a_grid(panel->chosen().language);
  for (QAction* action : debug_actions_) action->setEnabled(can_debug);
  stop_->setEnabled(std::ranges::any_of(documents_->all(), &KernelPanel::can_stop));
  const int tab = tabs_->currentIndex();
  close_->setEnabled(panel != nullptr || tab >= fixed_tabs);
  const DocumentsTab* documents = current_documents();
  if (documents != nullptr) choosers_->setCurrentWidget(documents->chooser());
  tabs_->cornerWidget()->setVisible(panel != nullptr);
  // Start, the Monitor and a stored session have charts of their own.
  timeline_->setVisible(show_timeline_->isChecked() && tab > 1 && tab < fixed_tabs);

  lab::Language usual = panel != nullptr ? panel->chosen().language : lab::Language::ptx;
  for (const lab::Language language : {lab::Language::mil, lab::Language::mlir}) {
    if (current_tab() == &documents_->tabs_for(language)) usual = language;
  }
  for (const auto& [language, action] : new_) {
    action->setShortcut(language == usual ? QKeySequence::New : QKeySequence());
  }
  refresh_title();
  refresh_devices();
}

void MainWindow::refresh_title() {
  const KernelPanel* panel = current_panel();
  if (panel == nullptr) return setWindowTitle("Wattlab");
  const KernelDocument& document = panel->document();
  setWindowTitle(file_name(document.path()) + (document.modified() ? " •" : "") + " — Wattlab");
}

void MainWindow::refresh_devices() {
  const KernelPanel* panel = current_panel();
  devices_->clear();
  devices_->setEnabled(panel != nullptr);
  const auto& items = *qobject_cast<QStandardItemModel*>(devices_->model());
  for (const ComputeDevice& device : workspace_.devices()) {
    if (panel != nullptr && !lab::can_run(device.id, panel->chosen().language)) continue;
    const bool usable = device.unavailable_reason.empty();
    devices_->addItem(to_qt(device.id + "  " + (usable ? device.name : "(unavailable)")),
                      to_qt(device.id));
    QStandardItem& item = *items.item(devices_->count() - 1);
    item.setEnabled(usable);
    item.setToolTip(plain_tooltip(to_qt(device.unavailable_reason)));
  }
  if (panel != nullptr) devices_->setCurrentIndex(devices_->findData(to_qt(panel->device())));
}

bool MainWindow::event(QEvent* event) {
  // A change of layout climbs one parent in each turn of the event loop, and every set of tabs
  // that it passes would be painted again, whole.
  constexpr int deepest_nesting = 24;
  for (int turn = 0; event->type() == QEvent::UpdateRequest && turn < deepest_nesting; ++turn) {
    QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
  }
  return QMainWindow::event(event);
}

void MainWindow::paintEvent(QPaintEvent* event) {
  QMainWindow::paintEvent(event);
  // Only now, so that loading LLVM does not compete with the first paint.
  if (!std::exchange(painted_, true)) QTimer::singleShot(0, &workspace_, &Workspace::warm_up);
}

void MainWindow::closeEvent(QCloseEvent* event) {
  event->ignore();
  if (!sharing_->may_close()) return;
  for (KernelPanel* panel : documents_->all()) {
    panel->commit_edit();
    if (panel->document().modified()) show_panel(*panel);
    if (!may_discard(*panel)) return;
  }
  while (tabs_->count() > fixed_tabs) {
    QWidget* page = tabs_->widget(fixed_tabs);
    close_tab(page);
    if (tabs_->indexOf(page) >= 0) return;
  }
  event->accept();
  emit closed();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (event->mimeData()->hasUrls()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  event->setDropAction(Qt::CopyAction);  // After a move, the other program would delete the file.
  event->accept();
  for (const QUrl& url : event->mimeData()->urls()) {
    if (!url.isLocalFile()) continue;
    // Later, since opening may ask a question while the other program waits for the drop to end.
    QTimer::singleShot(0, this, [this, url] { open_or_explain(url.toLocalFile().toStdString()); });
  }
}

}  // namespace wattlab::ui
