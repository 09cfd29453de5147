#include "ui/window/main_window.h"

#include <QBuffer>
#include <QCloseEvent>
#include <QComboBox>
#include <QMimeData>
#include <QSplitter>
#include <QStandardItemModel>
#include <QTabWidget>

#include "ui/common/widgets.h"
#include "ui/mil/mil_panel.h"
#include "ui/mlir/mlir_panel.h"
#include "ui/monitor/monitor_tab.h"
#include "ui/monitor/timeline.h"
#include "ui/profile/profile_view.h"
#include "ui/ptx/ptx_panel.h"
#include "ui/runs/runs.h"
#include "ui/window/appearance.h"
#include "ui/window/examples.h"
#include "ui/window/file_dialogs.h"

namespace wattlab::ui {
namespace {

bool select_tab(QTabWidget& tabs, const QString& title) {
  for (int i = 0; i < tabs.count(); ++i) {
    if (!tabs.isTabVisible(i) || tabs.tabText(i).compare(title, Qt::CaseInsensitive) != 0) continue;
    tabs.setCurrentIndex(i);
    return true;
  }
  return false;
}

}  // namespace

MainWindow::MainWindow(telemetry::SamplerOptions sampling)
    : sampler_(std::make_shared<telemetry::Sampler>(std::move(sampling))),
      tabs_(new QTabWidget),
      timeline_(new Timeline(sampler_)) {
  setWindowTitle("Wattlab");
  setWindowIcon(application_icon());
  setAcceptDrops(true);
  resize(1280, 800);

  tabs_->setObjectName("tabs");
  tabs_->setDocumentMode(true);
  tabs_->addTab(new MonitorTab(sampler_), "Monitor");
  add_panel(new PtxPanel(workspace_), "PTX");
  add_panel(new MilPanel(workspace_), "MIL");
  add_panel(new MlirPanel(workspace_), "MLIR");
  tabs_->addTab(make_runs_tab(workspace_), "Runs");

  auto* split = new QSplitter(Qt::Vertical);
  split->addWidget(tabs_);
  split->addWidget(timeline_);
  split->setStretchFactor(0, 1);
  split->setCollapsible(0, false);
  setCentralWidget(split);

  add_file_menu();
  add_edit_menu();
  add_run_menu();
  add_view_and_help_menus();
  add_tool_bar();
  connect_timeline();
  connect(tabs_, &QTabWidget::currentChanged, this, &MainWindow::refresh_controls);
  connect(&workspace_, &Workspace::devices_changed, this, &MainWindow::refresh_devices);
  connect(&workspace_, &Workspace::restore_requested, this, [this](const lab::Job& job) {
    KernelPanel& panel = panel_for(job.experiment.language);
    tabs_->setCurrentWidget(&panel);
    if (may_discard(panel))
      succeeded(panel.open(job.experiment, job.text), this, "It cannot be restored.");
  });
  refresh_controls();
}

// The panels refer to the workspace, which goes before QWidget deletes its children.
MainWindow::~MainWindow() {
  tabs_->disconnect(this);
  delete takeCentralWidget();
}

void MainWindow::add_panel(KernelPanel* panel, const QString& title) {
  panel->setObjectName(title);
  add_measuring_views(*panel);
  if (panels_.empty()) add_profile_view(*panel);
  const std::vector<Example> examples = list_examples(title.toLower().toStdString());
  if (!examples.empty())
    succeeded(panel->open(examples.front().path), this, "An example is broken.");
  connect(panel, &KernelPanel::busy_changed, this, &MainWindow::refresh_controls);
  connect(panel, &KernelPanel::opened, this, &MainWindow::refresh_controls);
  panels_.push_back(panel);
  tabs_->addTab(panel, title);
}

KernelPanel& MainWindow::panel_for(lab::Language language) const {
  return *panels_.at(lab::launches_a_grid(language) ? 0 : (language == lab::Language::mil ? 1 : 2));
}

void MainWindow::connect_timeline() {
  connect(&workspace_, &Workspace::run_started, this, [this](int id, const QString& label) {
    bands_[id] = timeline_->begin_band(label, Clock::now());
  });
  connect(&workspace_, &Workspace::run_finished, this,
          [this](int id, const lab::Job&, const lab::Run& run) {
            if (const auto band = bands_.find(id); band != bands_.end()) {
              timeline_->end_band(band->second, run.finished, run.status == lab::RunStatus::ok);
            }
          });
  connect(&workspace_, &Workspace::band_requested, this, [this](int id) {
    if (const auto band = bands_.find(id); band != bands_.end()) timeline_->show_band(band->second);
  });
}

KernelPanel* MainWindow::current_panel() const {
  return qobject_cast<KernelPanel*>(tabs_->currentWidget());
}

Result<KernelPanel*> MainWindow::open(const fs::path& path) {
  lab::Experiment experiment = TRY(lab::load_experiment(path));
  KernelPanel& panel = panel_for(experiment.language);
  if (!may_discard(panel)) return nullptr;
  TRY(panel.open(std::move(experiment)));
  tabs_->setCurrentWidget(&panel);
  panel.setFocus();
  return &panel;
}

void MainWindow::open_or_explain(const std::optional<fs::path>& path) {
  if (!path) return;
  if (const auto opened = open(*path); !opened) {
    succeeded(Failed(opened.error()), this, "It cannot be opened.");
  }
}

bool MainWindow::show_tab(const QString& title) {
  const KernelPanel* panel = current_panel();
  return (panel != nullptr &&
          (select_tab(*panel->result_tabs(), title) || select_tab(*panel->source_tabs(), title))) ||
         select_tab(*tabs_, title);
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
  run_->setEnabled(ready);
  sanitize_->setEnabled(ready && panel->experiment().language != lab::Language::mil);
  profile_->setEnabled(ready && lab::launches_a_grid(panel->experiment().language));
  stop_->setEnabled(std::ranges::any_of(panels_, &KernelPanel::can_stop));
  timeline_->setVisible(tabs_->currentIndex() != 0);
  refresh_devices();
}

void MainWindow::refresh_devices() {
  const KernelPanel* panel = current_panel();
  devices_->clear();
  devices_->setEnabled(panel != nullptr);
  const auto& items = *qobject_cast<QStandardItemModel*>(devices_->model());
  for (const ComputeDevice& device : workspace_.devices()) {
    if (panel != nullptr && !lab::can_run(device.id, panel->experiment().language)) continue;
    const bool usable = device.unavailable_reason.empty();
    devices_->addItem(to_qt(device.id + "  " + (usable ? device.name : "(unavailable)")),
                      to_qt(device.id));
    QStandardItem& item = *items.item(devices_->count() - 1);
    item.setEnabled(usable);
    item.setToolTip(plain_tooltip(to_qt(device.unavailable_reason)));
  }
  if (panel != nullptr) devices_->setCurrentIndex(devices_->findData(to_qt(panel->device())));
}

void MainWindow::paintEvent(QPaintEvent* event) {
  QMainWindow::paintEvent(event);
  // Only now, so that loading LLVM does not compete with the first paint.
  if (!std::exchange(painted_, true)) QTimer::singleShot(0, &workspace_, &Workspace::warm_up);
}

void MainWindow::closeEvent(QCloseEvent* event) {
  event->setAccepted(
      std::ranges::all_of(panels_, [](KernelPanel* panel) { return may_discard(*panel); }));
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (event->mimeData()->hasUrls()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  for (const QUrl& url : event->mimeData()->urls()) {
    if (!url.isLocalFile()) continue;
    // Later, since opening may ask a question while the other program waits for the drop to end.
    QTimer::singleShot(0, this, [this, url] { open_or_explain(url.toLocalFile().toStdString()); });
  }
}

}  // namespace wattlab::ui
