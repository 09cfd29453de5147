#include "ui/window/sharing.h"

#include <QMenu>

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
#include "ui/window/icons.h"
#include "ui/window/main_window.h"
#include "ui/workbench/notice_bar.h"
#include "ui/workbench/variants.h"

namespace wattlab::ui {
namespace {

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
  machines_->action()->setIcon(icon_named("connect"));
  live_->record_action()->setIcon(icon_named("record"));
  exports->setIcon(icon_named("export"));
  for (QAction* tool : {machines_->action(), live_->record_action(), exports->menuAction()}) {
    window.add_tool(tool);
  }

  connect(exports, &ExportMenu::finished, window_.notice(), &NoticeBar::mention);
  connect(live_.get(), &LiveSession::message, this,
          [this](const QString& news) { window_.notice()->tell(news, Tone::accent); });
}

Sharing::~Sharing() = default;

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
