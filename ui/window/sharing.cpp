#include "ui/window/sharing.h"

#include <QEventLoop>
#include <QMenu>
#include <QTabWidget>

#include "core/session/import/import.h"
#include "core/session/store.h"
#include "ui/common/saving.h"
#include "ui/common/widgets.h"
#include "ui/monitor/monitor_tab.h"
#include "ui/monitor/timeline.h"
#include "ui/remote/machines.h"
#include "ui/report/export_menu.h"
#include "ui/runs/runs_tab.h"
#include "ui/session/live_session.h"
#include "ui/session/session_view.h"
#include "ui/window/documents.h"
#include "ui/window/main_window.h"
#include "ui/workbench/notice_bar.h"
#include "ui/workbench/variants.h"

namespace wattlab::ui {
namespace {

QString summary_of(const Diagnostics& diagnostics) {
  constexpr std::size_t most = 3;
  QStringList lines;
  for (const Diagnostic& diagnostic :
       std::span(diagnostics).first(std::min(most, diagnostics.size()))) {
    lines << to_qt(to_string(diagnostic));
  }
  if (diagnostics.size() > most || lines.join(' ').contains(" --")) {
    lines << "`wattlab import` takes such flags, and lists every remark.";
  }
  return lines.join('\n');
}

Result<session::Session> read_log(const fs::path& path, const std::stop_token& stop,
                                  Diagnostics& remarks) {
  auto imported =
      session::import_file(path, {.progress = [&](double) { return !stop.stop_requested(); }});
  if (imported) {
    remarks = std::move(imported->diagnostics);
    return std::move(imported->session);
  }
  for (Diagnostic& diagnostic : imported.error().diagnostics) {
    if (diagnostic.message.find(" --") == std::string::npos) continue;
    diagnostic.message +=
        ". That is a flag of `wattlab import`, which makes a session to open here";
  }
  return Failed(std::move(imported.error()));
}

std::vector<fs::path> files_read_by(const MainWindow& window) {
  std::vector<fs::path> files;
  for (const KernelPanel* panel : window.documents().all()) {
    const auto points = lab::plan_sweep(panel->chosen()).value_or(std::vector<lab::Params>());
    std::ranges::move(files_of_all_variants(panel->experiment(), points),
                      std::back_inserter(files));
  }
  for (const auto* view : window.findChildren<SessionView*>()) files.push_back(view->path());
  return files;
}

}  // namespace

Sharing::Sharing(MainWindow& window)
    : QObject(&window),
      window_(window),
      live_(std::make_unique<LiveSession>(window.workspace(), *window.runs_tab(), window.sampler(),
                                          &window)),
      machines_(std::make_unique<Machines>(window.workspace(), window.sampler(), window)) {
  new FilesInUse(window, [&window] { return files_read_by(window); });
  auto* exports = new ExportMenu([this] { return export_source(); }, &window);
  QMenu& menu = *window.session_menu();
  menu.addActions({live_->record_action(), live_->note_action(), live_->save_action()});
  menu.addMenu(exports);
  menu.addSeparator();
  menu.addAction(machines_->action());
  for (QAction* tool : {machines_->action(), live_->record_action(), exports->menuAction()}) {
    window.add_tool(tool);
  }

  connect(exports, &ExportMenu::finished, window_.notice(), &NoticeBar::mention);
  connect(live_.get(), &LiveSession::message, this,
          [this](const QString& news) { window_.notice()->tell(news, Tone::accent); });
}

Sharing::~Sharing() = default;

bool Sharing::opens(const fs::path& path) {
  return session::is_session_path(path) || session::is_log_path(path);
}

Status Sharing::open(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) {
    return fail(Location{path}, "{}", error ? error.message() : "this is not a file");
  }
  auto* tabs = window_.findChild<QTabWidget*>("tabs");
  for (SessionView* shown : tabs->findChildren<SessionView*>()) {
    if (tabs->indexOf(shown) < 0 || !fs::equivalent(shown->path(), path, error)) continue;
    // A log may have grown, and a file that failed may have been mended.
    if (session::is_log_path(path) || shown->session() == nullptr) {
      tabs->removeTab(tabs->indexOf(shown));
      shown->disconnect(this);
      shown->deleteLater();
      break;
    }
    tabs->setCurrentWidget(shown);
    return {};
  }

  auto* view = new SessionView;
  outcome_.reset();
  connect(view, &SessionView::loaded, this, [this] { settle({}); });
  connect(view, &SessionView::failed, this,
          [this](const QString& reason) { settle(fail("{}", reason.toStdString())); });
  connect(view, &SessionView::restore_requested, &window_.workspace(),
          &Workspace::restore_requested);
  session::is_session_path(path) ? view->open(path) : open_log(*view, path);
  window_.add_closable_tab(view, file_name(path));
  return {};
}

void Sharing::open_log(SessionView& view, const fs::path& path) {
  const auto remarks = std::make_shared<Diagnostics>();
  connect(&view, &SessionView::loaded, this, [this, remarks] {
    if (remarks->empty()) return;
    window_.notice()->tell(summary_of(*remarks), Tone::warning);
    connect(&window_, &MainWindow::current_tab_changed, window_.notice(), &QWidget::hide,
            Qt::SingleShotConnection);
  });
  view.open(path, [path, remarks](const std::stop_token& stop) {
    return read_log(path, stop, *remarks);
  });
}

void Sharing::settle(Status outcome) {
  outcome_ = std::move(outcome);
  emit settled();
}

Status Sharing::wait_until_loaded() {
  QEventLoop loop;
  connect(this, &Sharing::settled, &loop, &QEventLoop::quit);
  if (!outcome_) loop.exec();
  return outcome_.value_or(Status());
}

bool Sharing::may_close() { return live_->may_close(); }

void Sharing::remember_in(const fs::path& folder) {
  machines_->remember_in(folder / "machines.json");
}

void Sharing::listen_for_phases() {
  connect(live_.get(), &LiveSession::phases_changed, this,
          [this](const lab::Phases& phases) { window_.monitor_tab()->show_phases(phases.totals); });
  live_->listen_for_phases();
}

void Sharing::connect_via(const QString& prefix) { machines_->show_dialog(prefix); }

ExportSource Sharing::export_source() const {
  if (const auto* view = qobject_cast<SessionView*>(window_.current_tab())) {
    const auto read = [held = view->session()]() -> Result<session::Session> {
      if (held == nullptr) return fail("the session has not been loaded");
      return *held;
    };
    return {to_qt(view->path().stem().string()), read, view->selected_range(),
            view->selected_runs()};
  }
  const bool on_monitor = window_.current_tab() == window_.monitor_tab();
  return {
      "Wattlab session", live_->snapshot(),
      on_monitor ? window_.monitor_tab()->selected_range() : window_.timeline()->selected_range(),
      window_.runs_tab()->selected_runs(), live_->snapshot(/*with_earlier_runs=*/true)};
}

}  // namespace wattlab::ui
